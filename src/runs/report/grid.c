#include "runs/report/grid.h"

#include "base/error.h"

#define MAX_CELLS 50000000

Grid *grid_new(int64_t end_us, int64_t step_us, size_t n_columns)
{
    Grid *grid = g_new(Grid, 1);
    end_us = MAX(end_us, 1);
    *grid = (Grid){.step_us = step_us,
                   .end_us = end_us,
                   .n_steps = (size_t)((end_us + step_us - 1) / step_us),
                   .n_columns = n_columns};
    grid->energy_uj = g_new0(double, grid->n_steps *n_columns);
    return grid;
}

void grid_free(Grid *grid)
{
    g_free(grid->energy_uj);
    g_free(grid);
}

gboolean grid_check_size(int64_t end_us, int64_t step_us, size_t n_columns, GError **error)
{
    return end_us / step_us <= (int64_t)(MAX_CELLS / n_columns) ||
           error_input(error, "--interval: too short for this run, at over %d values", MAX_CELLS);
}

int64_t grid_round_step_us(int64_t end_us, int64_t least_us, size_t most_steps)
{
    int64_t step_us = 1;
    for (int i = 0; step_us < least_us || end_us / step_us >= (int64_t)most_steps; i++)
        step_us = i % 3 == 1 ? step_us / 2 * 5 : step_us * 2;
    return step_us;
}

void grid_add_columns(Grid *grid, int64_t from_us, int64_t to_us, const double *energy_uj,
                      size_t first, size_t n)
{
    double per_us = 1 / (double)(to_us - from_us);
    for (size_t step = grid_step_at(grid, from_us); from_us < to_us; step++) {
        int64_t until_us =
            step + 1 < grid->n_steps ? MIN(to_us, grid_step_end_us(grid, step)) : to_us;
        double part = (double)(until_us - from_us) * per_us;
        for (size_t column = 0; column < n; column++)
            grid->energy_uj[step * grid->n_columns + first + column] += part * energy_uj[column];
        from_us = until_us;
    }
}

double grid_power_w(const Grid *grid, size_t step, size_t column)
{
    int64_t length_us = grid_step_end_us(grid, step) - (int64_t)step * grid->step_us;
    return grid->energy_uj[step * grid->n_columns + column] / (double)length_us;
}
