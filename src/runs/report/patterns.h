/* How alike two sides' power patterns are, whatever their length and their level of power. */
#pragma once

#include "base/json.h"

/* The mean `profile.intervals` of some runs, or NULL if they have none. */
json_t *patterns_intervals(const json_t *runs);

/* {"verdict", "correlation", "interval_overlap", "sentence"} for runs against the first side's.
 * NULL where the runs are too short to have a pattern, and have no intervals. */
json_t *patterns_compare(const json_t *first, const json_t *runs, const char *label);
