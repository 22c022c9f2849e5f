#include "model/fit/grid.h"

GridPoint grid_size(const Axis *axes, int n_axes)
{
    GridPoint size = 1;
    for (int a = 0; a < n_axes; a++)
        size *= axes[a].n_levels;
    return size;
}

GridLevels grid_place(const Axis *axes, int n_axes, GridPoint point)
{
    GridLevels place = {0};
    for (int a = 0; a < n_axes; point /= axes[a++].n_levels)
        place.levels[a] = (int)(point % axes[a].n_levels);
    return place;
}

GridPoint grid_point(const Axis *axes, int n_axes, const GridLevels *place)
{
    GridPoint point = 0;
    for (int a = n_axes - 1; a >= 0; a--)
        point = point * axes[a].n_levels + place->levels[a];
    return point;
}

GridPoint grid_random_point(const Axis *axes, int n_axes, GRand *random)
{
    GridLevels place = {0};
    for (int a = 0; a < n_axes; a++)
        place.levels[a] = g_rand_int_range(random, 0, axes[a].n_levels);
    return grid_point(axes, n_axes, &place);
}
