/* Every combination of the levels of some axes. */
#pragma once

#include <glib.h>

#define GRID_MAX_AXES 32

typedef struct {
    int n_levels;
    gboolean is_ordered; /* neighbouring levels are alike */
} Axis;

/* A level on each axis. */
typedef struct {
    int levels[GRID_MAX_AXES];
} GridLevels;

/* GridLevels as one number, in which the first axis changes fastest. */
typedef gint64 GridPoint;

#define NO_POINT G_MININT64

GridPoint grid_size(const Axis *axes, int n_axes);
GridLevels grid_place(const Axis *axes, int n_axes, GridPoint point);
GridPoint grid_point(const Axis *axes, int n_axes, const GridLevels *place);
GridPoint grid_random_point(const Axis *axes, int n_axes, GRand *random);
