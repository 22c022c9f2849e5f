#include "job/tune/space.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/protocol/settings.h"

#define MAX_POINTS 1e15

Space *space_new(void)
{
    Space *space = g_new(Space, 1);
    *space = (Space){.dimensions = json_array(), .kinds = json_object(), .as_is = json_object()};
    return space;
}

void space_free(Space *space)
{
    json_decref(space->dimensions);
    json_decref(space->kinds);
    json_decref(space->as_is);
    g_free(space);
}

/* Where a level of one variable lies among the others. NAN for what is no number. */
static double magnitude(json_t *level)
{
    void *only = json_object_iter(level);
    const char *text = json_string_value(json_object_iter_value(only));
    Control control = control_named(json_object_iter_key(only));
    char *end = NULL;
    double value = g_ascii_strtod(text, &end);
    if (!*text) /* left alone, a clock, a cap or a count of threads is at its highest */
        return INFINITY;
    if (control < N_CONTROLS && control != CONTROL_GOVERNOR &&
        control_parse(control, "", text, &value, NULL))
        return value;
    return *end ? NAN : value;
}

static int by_magnitude(gconstpointer a, gconstpointer b)
{
    double x = magnitude(*(json_t *const *)a), y = magnitude(*(json_t *const *)b);
    return (x > y) - (x < y);
}

static gboolean put_in_order(json_t *levels)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new_with_free_func((GDestroyNotify)json_decref);
    size_t i = 0;
    json_t *level = NULL;
    json_array_foreach (levels, i, level) {
        if (json_object_size(level) != 1 || isnan(magnitude(level)))
            return FALSE;
        g_ptr_array_add(sorted, json_incref(level));
    }
    g_ptr_array_sort(sorted, by_magnitude);

    for (i = 0; i < sorted->len; i++)
        json_array_set(levels, i, sorted->pdata[i]);
    return TRUE;
}

static gboolean declare(Space *space, VariableKind kind, json_t *first_level, GError **error)
{
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (first_level, name, value) {
        if (kind != VARIABLE_CONTROL &&
            !g_regex_match_simple("^[A-Za-z_]\\w*\\z", name, G_REGEX_RAW, 0))
            return error_input(
                error, "'%s' cannot be a name: use letters, digits and '_', and no digit first",
                name);
        if (json_object_get(space->kinds, name))
            return error_input(error, "%s is given twice; put all its values in one list", name);
        const char *as_is = kind == VARIABLE_PARAM ? json_string_value(value)
                            : kind == VARIABLE_ENV ? g_getenv(name)
                                                   : NULL;
        json_object_set_new(space->kinds, name, json_integer(kind));
        json_object_set_new(space->as_is, name, json_text(as_is ? as_is : ""));
    }
    return TRUE;
}

static int find_level(const json_t *levels, json_t *settings)
{
    size_t i = 0;
    json_t *level = NULL;
    json_array_foreach (levels, i, level) {
        g_autoptr(json_t) wanted = json_copy(level);
        json_object_update_existing(wanted, settings);
        if (json_equal(wanted, level))
            return (int)i;
    }
    return -1;
}

gboolean space_add(Space *space, VariableKind kind, const char *name, json_t *levels,
                   GError **error)
{
    g_autoptr(json_t) owned = levels;
    json_t *first = json_array_get(levels, 0);
    int n_levels = (int)json_array_size(levels);
    if (n_levels == 0 || n_levels > SPACE_MAX_LEVELS)
        return error_input(error, "%s needs from 1 to %d values", name, SPACE_MAX_LEVELS);
    if (space->n_axes == GRID_MAX_AXES || (double)space_size(space) * n_levels > MAX_POINTS)
        return error_input(
            error,
            "with %s the space is too large: the limits are %d dimensions and %g combinations",
            name, GRID_MAX_AXES, MAX_POINTS);
    if (!declare(space, kind, first, error))
        return FALSE;
    space->axes[space->n_axes] = (Axis){n_levels, put_in_order(levels)};
    space->first.levels[space->n_axes++] = find_level(levels, first);
    json_array_append_new(space->dimensions,
                          json_pack("{so sO}", "name", json_text(name), "levels", owned));
    return TRUE;
}

gboolean space_add_values(Space *space, VariableKind kind, const char *name, const json_t *values,
                          GError **error)
{
    g_autoptr(json_t) seen = json_object();
    g_autoptr(json_t) key = json_text(name);
    json_t *levels = json_array(), *value = NULL;
    size_t i = 0;
    json_array_foreach (values, i, value) {
        if (!json_object_get(seen, json_string_value(value)))
            json_array_append_new(levels, json_pack("{sO}", json_string_value(key), value));
        json_object_set(seen, json_string_value(value), json_true());
    }
    return space_add(space, kind, name, levels, error);
}

gboolean space_has(const Space *space, const char *variable, VariableKind kind)
{
    const json_t *own = json_object_get(space->kinds, variable);
    return own && json_integer_value(own) == kind;
}

GridPoint space_size(const Space *space)
{
    return grid_size(space->axes, space->n_axes);
}

const char *space_axis_name(const Space *space, int axis)
{
    return json_get_string(json_array_get(space->dimensions, axis), "name", "");
}

static json_t *levels_of(const Space *space, int axis)
{
    return json_object_get(json_array_get(space->dimensions, axis), "levels");
}

json_t *space_level(const Space *space, int axis, int level)
{
    return json_array_get(levels_of(space, axis), level);
}

int space_default_level(const Space *space, int axis)
{
    return find_level(levels_of(space, axis), space->as_is);
}

GridPoint space_default(const Space *space)
{
    GridLevels place = {0};
    for (int axis = 0; axis < space->n_axes; axis++) {
        if ((place.levels[axis] = space_default_level(space, axis)) < 0)
            return POINT_AS_IS;
    }
    return grid_point(space->axes, space->n_axes, &place);
}

json_t *space_settings(const Space *space, GridPoint point)
{
    json_t *settings = json_copy(space->as_is);
    GridLevels place = grid_place(space->axes, space->n_axes, point);
    for (int axis = 0; point != POINT_AS_IS && axis < space->n_axes; axis++)
        json_object_update(settings, space_level(space, axis, place.levels[axis]));
    return settings;
}

json_t *space_label(json_t *settings)
{
    g_autoptr(GString) label = g_string_new(NULL);
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (settings, name, value) {
        if (json_string_length(value) > 0)
            g_string_append_printf(label, "%s%s=%s", label->len ? " " : "", name,
                                   json_string_value(value));
    }
    return json_string(label->len ? label->str : "unset");
}
