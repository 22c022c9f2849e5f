/* The scheduler's jobs on this node, from prolog to epilog.
 *
 * The scheduler's hooks, which run as root, report when jobs and steps start and end. The daemon
 * notifies the agent, which gets the job's settings from the controller. A prolog that must wait
 * for them keeps its connection open, and gets a reply when they arrive or after a timeout.
 */
#pragma once

#include "node/lease.h"

typedef struct Jobs Jobs;

/* Resumes measuring the jobs that an earlier daemon left unfinished. */
Jobs *jobs_open(Node *node);
void jobs_close(Jobs *jobs);

/* Handles a request about jobs or the spool. Returns NULL if it has kept a copy of `connection` to
 * reply later. It may set `trace` to a descriptor to send with the reply. */
json_t *jobs_handle(Jobs *jobs, const Request *request, int connection, int *trace);

/* For the agent's report: the running jobs' records so far, and the energy of the node and of all
 * its jobs since the daemon started. */
void jobs_describe(Jobs *jobs, json_t *status);

gboolean jobs_need_settings(const Jobs *jobs);

/* Releases the prologs of waiting jobs that now have their settings and enough power. */
void jobs_recheck(Jobs *jobs);
