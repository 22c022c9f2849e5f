/* What the summary of several nodes and the mean of several runs are both made with. `parts` is an
 * array of the nodes' records or of the runs' summaries. Private to runs/store. */
#pragma once

#include "runs/store/figures.h"

typedef enum {
    MERGE_NODES,
    MERGE_RUNS,
} MergeKind;

/* Each part's figures, in an array for the caller to free. */
RunFigures *merge_read_figures(const json_t *parts);

/* The sum of the nodes' energies and CPU times, or the mean of the runs'. The exit status is the
 * first that is not success. Time and power are left absent. */
RunFigures merge_figures(const RunFigures *parts, size_t n, MergeKind kind);

/* The parts' flags. Each message appears once, after the names of all the parts that have it. */
json_t *merge_flags(const json_t *parts, MergeKind kind);

/* The member that all parts have alike, or NULL. */
json_t *merge_common_member(const json_t *parts, const char *key);

/* Adds the workload, the counters, the activity, the regions and the units of work. */
void merge_details(json_t *summary, const RunFigures *figures, const json_t *parts, MergeKind kind);
