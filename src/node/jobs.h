/* The scheduler's jobs on this node, from prolog to epilog.
 *
 * Root's hooks say when jobs and steps start and end. The agent is told of each, asks the
 * controller, and comes back with the job's settings. A hook that must wait for that has its
 * connection kept, and gets its reply when the answer comes or its patience ends.
 */
#pragma once

#include "node/lease.h"

typedef struct Jobs Jobs;

/* Takes up the jobs that an earlier daemon was metering. */
Jobs *jobs_open(Node *node);
void jobs_close(Jobs *jobs);

/* Answers one of the requests about jobs and the spool. Returns NULL where it has
 * kept a copy of `connection`, to reply later. `trace` gets a descriptor to send along, if any. */
json_t *jobs_handle(Jobs *jobs, const Request *request, int connection, int *trace);

/* For the agent's report: the running jobs' records so far, and the energy of the node and of all
 * its jobs since the daemon started. */
void jobs_describe(Jobs *jobs, json_t *status);

gboolean jobs_need_settings(const Jobs *jobs);

/* Lets those jobs start that were waiting for watts, if they have them now. */
void jobs_recheck(Jobs *jobs);
