/* Energy for logs that hold CPU use and no power. It is estimated, as `joulery run` would, for
 * this machine or for the capture that --sysroot names, and flagged so. */
#pragma once

#include "model/node.h"
#include "runs/import/log.h"

typedef struct {
    Log *log;
    MachineFacts machine;
    NodeModel model;
} LoadLog;

/* FALSE after a failure of the log. */
gboolean load_log_init(LoadLog *load, Log *log);

/* `busy` is the part of all CPUs that was in use. */
void load_log_add(LoadLog *load, int64_t from_ns, int64_t to_ns, double busy);
