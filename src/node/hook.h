/* The scheduler's side of node/jobs.h: what its prologs and epilogs tell the daemon. */
#pragma once

#include "base/protocol/request.h"

/* Fills in the job's details from the environment of a Slurm, Grid Engine, PBS or LSF hook. */
void hook_read_environment(Request *request);

/* Sends a request and waits for the reply. A job's start is delayed until the cluster's budget
 * allows it, even if the daemon is not running. */
json_t *hook_send(const Request *request, GError **error);
