/* The settings that a search may try.
 *
 * A variable is a name with a kind. A dimension has levels, and a level gives values to one
 * variable or to several that only make sense together, such as the cells of a table's row. A point
 * has one level of each dimension. An empty value leaves an environment variable or a control
 * unset.
 */
#pragma once

#include "base/json.h"
#include "model/fit/grid.h"

#define SPACE_MAX_LEVELS 10000

/* The command with nothing set, for when that is not a point of the grid. */
#define POINT_AS_IS ((GridPoint)-1)

typedef enum {
    VARIABLE_ENV,
    VARIABLE_PARAM,
    VARIABLE_CONTROL,
} VariableKind;

typedef struct {
    json_t *dimensions; /* [{"name", "levels": [{VARIABLE: value}, ...]}, ...] */
    json_t *kinds;      /* by variable */
    json_t *as_is;      /* by variable: the inherited value, a parameter's first, or nothing */
    int n_axes;
    Axis axes[GRID_MAX_AXES];
    GridLevels first; /* the levels that were given first */
} Space;

Space *space_new(void);
void space_free(Space *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Space, space_free)

/* Adds a dimension, and takes over its levels. Those of one variable are put in order if they are
 * all numbers. */
gboolean space_add(Space *space, VariableKind kind, const char *name, json_t *levels,
                   GError **error);

/* The same for one variable, from an array of strings. */
gboolean space_add_values(Space *space, VariableKind kind, const char *name, const json_t *values,
                          GError **error);

gboolean space_has(const Space *space, const char *variable, VariableKind kind);
GridPoint space_size(const Space *space);
const char *space_axis_name(const Space *space, int axis);
json_t *space_level(const Space *space, int axis, int level);

/* The level that an axis has at the point `as_is`, or -1. */
int space_default_level(const Space *space, int axis);

/* A point of the grid, or POINT_AS_IS. */
GridPoint space_default(const Space *space);

/* Every variable's value at a point. */
json_t *space_settings(const Space *space, GridPoint point);

/* "A=1 B=x" for settings or a level, with what is unset left out unless that is all. */
json_t *space_label(json_t *settings);
