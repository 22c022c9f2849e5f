/* Which settings matter. Both functions give NULL where the trials cannot tell. */
#pragma once

#include "job/tune/study.h"

/* What each level does to the cost, with the other dimensions held fixed, largest first:
 * [{"dimension", "level", "against", "change_percent", "range_percent", "stands_out"}, ...] */
json_t *effects_estimate(const Study *study);

/* The levels that are most over-represented in the best and in the worst 30% of the points:
 * {"best": [{"dimension", "level", "percent", "overall_percent"}, ...], "worst": [...]}
 * A guided search dwells on what it likes, so its points are no fair sample. */
json_t *effects_frequent(const Study *study);
