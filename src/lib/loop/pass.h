/* One run of a loop, round by round. The caller brings the threads:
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

/* Returns an error only if there is no loop, or it is running. Others are left in pass.status,
 * which the caller may set too. No round opens after that. */
int loop_pass_begin(JouleryLoop *loop, Span range);

bool loop_pass_open_round(JouleryLoop *loop);
void loop_pass_close_round(JouleryLoop *loop);
int loop_pass_end(JouleryLoop *loop);
