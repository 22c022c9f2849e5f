/* A summary's "counters" and "activity": what the job and its nodes did for their energy. */
#pragma once

#include "base/json.h"

/* From the records of a run's nodes, with a `scale` of 1, or as the mean of N runs' summaries, with
 * 1/N. The summary must have its time and energy already. */
void workload_merge(json_t *summary, const json_t *parts, double scale);
