/* Energy in equal steps of time, for several columns. It thins a trace, or adds up many. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    int64_t step_us, end_us; /* the last step ends early, at end_us */
    size_t n_steps, n_columns;
    double *energy_uj; /* step after step */
} Grid;

Grid *grid_new(int64_t end_us, int64_t step_us, size_t n_columns);
void grid_free(Grid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grid, grid_free)

/* For a step that the user chose: refuses a grid that would take too much memory. */
gboolean grid_check_size(int64_t end_us, int64_t step_us, size_t n_columns, GError **error);

/* The shortest step of 1, 2 or 5 times a power of ten that needs at most so many steps. */
int64_t grid_round_step_us(int64_t end_us, int64_t least_us, size_t most_steps);

/* Spreads the energy of `n` columns evenly over a stretch of time. None of it is lost. */
void grid_add_columns(Grid *grid, int64_t from_us, int64_t to_us, const double *energy_uj,
                      size_t first, size_t n);

static inline void grid_add(Grid *grid, int64_t from_us, int64_t to_us, const double *energy_uj)
{
    grid_add_columns(grid, from_us, to_us, energy_uj, 0, grid->n_columns);
}

static inline size_t grid_step_at(const Grid *grid, int64_t time_us)
{
    return MIN((size_t)(time_us / grid->step_us), grid->n_steps - 1);
}

static inline int64_t grid_step_end_us(const Grid *grid, size_t step)
{
    return MIN((int64_t)(step + 1) * grid->step_us, grid->end_us);
}

double grid_power_w(const Grid *grid, size_t step, size_t column);
