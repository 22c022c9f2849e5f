/* Power and activity in equal steps of time, in the units that people read.
 *
 * A trace's running totals become rates: cpu_busy_us gives cpu_percent, and disk_read_bytes gives
 * disk_read_bytes_per_s. Where several nodes are added, a step holds their mean.
 */
#pragma once

#include "runs/report/grid.h"
#include "runs/report/hierarchy.h"

/* Every series that some node of the run has. Those of single cores only `with_cores`. */
GPtrArray *activity_names(const StoredRun *run, gboolean with_cores);

typedef struct {
    const GPtrArray *names;
    Grid *power; /* by component */
    Grid *sums;  /* for each name: its value times the time for which it is known, and that time */
} ActivityGrid;

/* For the parts of a group. A `step_us` of 0 means the samples' own step. */
ActivityGrid *activity_grid_of(const StoredRun *run, const SeriesGroup *group,
                               const GPtrArray *names, int64_t step_us, GError **error);
void activity_grid_free(ActivityGrid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ActivityGrid, activity_grid_free)

/* NAN where nothing is known. */
double activity_grid_mean(const ActivityGrid *grid, size_t step, guint name);

/* For a page: {"step_s", "time_s", "nodes", "series": {NAME: [a mean, or null]}}. NULL if the run
 * has too little to plot, or after an error. `room` is the part of a page that it may fill. */
json_t *activity_curves(const StoredRun *run, double room, GError **error);
