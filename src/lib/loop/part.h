/* One worker's part of a round, on the thread that runs it. */
#pragma once

#include "lib/loop/state.h"

/* Sends the device its data. If that fails, the part has ended: do not call loop_part_leave. */
bool loop_part_enter(LoopWorker *worker);

/* Ends a part whose iterations returned `status`, and sets the worker's outcome. */
void loop_part_leave(LoopWorker *worker, int status);

/* Enters the part, calls the device's function, and leaves the part. */
void loop_part_run(LoopWorker *worker);
