/* Feeds the readings of some logs through the meter, and stores the result as one node's run. */
#pragma once

#include "runs/import/log.h"

/* The logs are aligned, and the most trusted comes first. The run lasts as long as the log of the
 * whole node or, without one, from the first reading to the last. Returns its folder. */
char *replay_logs(const GPtrArray *logs, json_t *record, const char *store, GError **error);
