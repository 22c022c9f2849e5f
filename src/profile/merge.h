/* What several nodes, or several runs, say about regions, as one summary's members:
 * `regions`, `profile` and `work`. */
#pragma once

#include "profile/findings.h"

/* Sets them from the records of a run's nodes. */
void regions_merge_nodes(json_t *summary, const RegionTotals *totals, const json_t *records);

/* Sets them to the means of the summaries of repeated runs. */
void regions_merge_runs(json_t *summary, const RegionTotals *totals, const json_t *runs);
