/* Putting logs on one clock. */
#pragma once

#include "runs/import/log.h"

typedef struct {
    int64_t from_ns, to_ns;
} TimeWindow;

/* When a feed has readings, in Unix time. */
TimeWindow align_window(const Log *log, const Feed *feed);

/* Sets each log's shift. Logs that give no date start at --start, else with one that does, else
 * end when their file was last written. Fails for logs that have no time in common. */
gboolean align_logs(GPtrArray *logs, GError **error);
