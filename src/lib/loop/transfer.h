/* Moving a loop's arrays to accelerators and back, and gathering its reductions.
 *
 * Whatever a device writes is copied back at once, so host memory is always current and a failing
 * device loses nothing. Workers never write the same bytes, since a written array has no halo.
 */
#pragma once

#include "lib/loop/state.h"

/* Before a pass: checks that its iterations are inside the arrays, and makes room for partials. */
int loop_transfer_prepare(JouleryLoop *loop, Span iterations);

/* On a worker's thread, before and after its part. They return 0 or the adapter's status. */
int loop_transfer_in(LoopWorker *worker);
int loop_transfer_out(LoopWorker *worker);

/* Removes the host-to-device mappings that loop_transfer_in made. */
void loop_transfer_unbind(LoopWorker *worker);

/* After a round, for each of its workers: combines reductions, and notes which copies are stale. */
void loop_transfer_settle(const LoopWorker *worker);

/* As joulery_loop_local. */
void *loop_transfer_local(const LoopWorker *worker, const void *host);

bool loop_transfer_has_output(const JouleryLoop *loop);
void loop_transfer_outdate(const JouleryLoop *loop, Array *array);
void loop_transfer_release(const JouleryLoop *loop, Array *array);
