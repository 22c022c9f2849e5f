/* What several nodes, or several runs, say about regions, as one summary's members:
 * `regions`, `profile` and `work`. */
#pragma once

#include "base/json.h"

/* Sets them from the records of a run's nodes. The summary already has its time and energy. */
void regions_merge_nodes(json_t *summary, const json_t *records);

/* Sets them to the means of the summaries of repeated runs. */
void regions_merge_runs(json_t *summary, const json_t *runs);
