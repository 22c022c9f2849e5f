/* A summary's "workload", "counters" and "activity": what the job and its nodes did. */
#pragma once

#include "runs/store/figures.h"

/* Sums the records of a run's nodes with a `scale` of 1, or averages N summaries with 1/N. */
void workload_merge(json_t *summary, const RunFigures *figures, const json_t *parts, double scale);
