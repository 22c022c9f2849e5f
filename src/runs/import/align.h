/* Putting logs on one clock. */
#pragma once

#include "runs/import/log.h"

typedef struct {
    int64_t from_ns, to_ns;
} TimeWindow;

/* When a feed has readings, in Unix time. */
TimeWindow align_window(const Log *log, const Feed *feed);

/* Sets each log's shift in time. A log without dates starts at --start, or else together with a
 * dated log, or else ends when its file was last written. Fails if the logs have no time in
 * common. */
gboolean align_logs(GPtrArray *logs, GError **error);
