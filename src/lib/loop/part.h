/* One worker's part of a round, on the thread that runs it. */
#pragma once

#include "lib/loop/state.h"

/* Readies the device. If that fails, the part is over, and is not to be left. */
bool loop_part_enter(LoopWorker *worker);

/* Ends a part whose iterations returned `status`, and sets the worker's outcome. */
void loop_part_leave(LoopWorker *worker, int status);

/* Both, with the device's function in between. */
void loop_part_run(LoopWorker *worker);
