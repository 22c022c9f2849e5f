/* The meter that the ranks of a launch share on one node.
 *
 * It is a process of its own, so that any rank can exit at once when its command fails, and so
 * that the run is finished even when the launcher kills them all.
 */
#pragma once

#include "job/options.h"
#include "meter/usage/launch.h"

/* Starts the meter in the background on a socket from rank_socket_listen, which it takes. It
 * ends when the last rank has left. */
void node_meter_start(int listener, const Launch *launch, const JobOptions *options);
