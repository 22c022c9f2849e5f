/* The scheduler's side of node/jobs.h: what its prologs and epilogs tell the daemon. */
#pragma once

#include "base/protocol/request.h"

/* Fills in what Slurm, Grid Engine, PBS or LSF says of the job in a hook's environment. */
void hook_read_environment(Request *request);

/* Sends a request and waits for the reply. A job's start waits for as long as the cluster's budget
 * needs it to, even where there is no daemon. */
json_t *hook_send(const Request *request, GError **error);
