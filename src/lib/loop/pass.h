/* One run of a loop, round by round. The caller provides the threads:
 *
 *     loop_pass_begin(loop, range);
 *     while (loop_pass_open_round(loop)) {
 *         ... run the parts of loop->pass.busy, at the same time ...
 *         loop_pass_close_round(loop);
 *     }
 *     return loop_pass_end(loop);
 */
#pragma once

#include "lib/loop/state.h"

/* Returns an error only if the loop is NULL or already running. Other errors go to pass.status,
 * which the caller may also set. Once that is set, no further round opens. */
int loop_pass_begin(JouleryLoop *loop, Span range);

bool loop_pass_open_round(JouleryLoop *loop);
void loop_pass_close_round(JouleryLoop *loop);
int loop_pass_end(JouleryLoop *loop);
