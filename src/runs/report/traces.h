/* A stored run's traces, read a row at a time on the run's own time line.
 *
 *     for (size_t i = 0; i < run->n_parts; i++) {
 *         g_autoptr(TraceWalk) walk = trace_walk_new(run, i, error);
 *         while (walk && trace_walk_next(walk))
 *             ...walk->components_uj were used from walk->from_us to walk->to_us
 *     }
 */
#pragma once

#include "base/json.h"
#include "meter/channel.h"
#include "runs/store/figures.h"
#include "runs/store/trace.h"

/* A part is one record with its trace: nearly always all of one node. */
typedef struct {
    char *folder;
    json_t *summary;
    RunFigures figures; /* the summary's */
    json_t *records;
    GPtrArray *stems;
    size_t n_parts;
    double start_unix_s;
} StoredRun;

StoredRun *stored_run_open(const char *folder, GError **error);
void stored_run_free(StoredRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoredRun, stored_run_free)

const char *stored_run_node(const StoredRun *run, size_t part);

/* When a part ends, on the run's time line. */
double stored_run_end_s(const StoredRun *run, size_t part);

/* The job's energy from the start of the run up to each of some rising times. */
gboolean stored_run_energy_at(const StoredRun *run, const double *times_s, size_t n,
                              double *energy_j, GError **error);

typedef struct {
    GArray *channels;
    TraceReader *reader;
    const int64_t *row; /* for columns that are not energy */

    /* The latest step, and what was used in it. */
    int64_t from_us, to_us;
    double *channels_uj;
    double components_uj[N_COMPONENTS];
    double job_uj;

    int64_t offset_us;
    int *columns, job_columns[N_COMPONENTS];
    double *totals_uj, component_totals_uj[N_COMPONENTS], job_total_uj;
} TraceWalk;

TraceWalk *trace_walk_new(const StoredRun *run, size_t part, GError **error);
void trace_walk_free(TraceWalk *walk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceWalk, trace_walk_free)

gboolean trace_walk_next(TraceWalk *walk);
