/* Putting logs on one clock. */
#pragma once

#include "import/log.h"

typedef struct {
    int64_t from_ns, to_ns;
} Window;

/* When a feed has readings, in Unix time. */
Window align_window(const Log *log, const Feed *feed);

/* Sets each log's shift. Logs that give no date start at --start, else with one that does, else
 * end when their file was last written. Fails for logs that have no time in common. */
gboolean align_logs(GPtrArray *logs, GError **error);
