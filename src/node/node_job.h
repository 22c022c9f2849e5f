/* One scheduler's job on this node: a meter of its own, fed from the daemon's, and its steps. */
#pragma once

#include "meter/usage/descendants.h"
#include "meter/usage/job_share.h"
#include "node/lease.h"
#include "runs/store/writer.h"

typedef struct NodeJob {
    struct NodeJob *next;
    char id[JOB_ID_SIZE];
    json_t *record;
    Meter *meter;
    RunWriter *writer;
    int64_t start_ns, row_due_ns;

    double part;         /* of the node's CPUs that it was given; 0 until that is known */
    GArray *steps;       /* that are running */
    ResourceUse ended;   /* by those that are not */
    gboolean is_resumed; /* after a restart, so its processes are not known */
    JobShare job_share;
    Use base; /* the machine's, at the start */

    Lease *lease;
    gboolean has_settings;           /* the controller has answered for it */
    gboolean yields;                 /* its clock to Slurm's --cpu-freq */
    int start_waiter, report_waiter; /* connections that await a reply, or -1 */
    int64_t released_ns;             /* when it was let start */
    int64_t start_deadline_ns, report_deadline_ns;
} NodeJob;

/* `description` holds the members that its record starts with. The monitor has just sampled. */
NodeJob *node_job_start(Monitor *monitor, const char *spool, json_t *description);

/* Stores its record: as complete, or else for the next daemon to take up. Returns its energy. */
double node_job_end(NodeJob *job, Monitor *monitor, gboolean is_complete);

/* Its share of the node's energy so far. */
double node_job_energy_j(NodeJob *job, int64_t now_ns);

void node_job_sample(NodeJob *job, int64_t now_ns);

/* Sets the weights of its writer, by the rule of shares. */
void node_job_weigh(NodeJob *job, Monitor *monitor, int64_t now_ns);

/* `pid` is the process that a step's tasks descend from. */
void node_job_start_step(NodeJob *job, const char *name, pid_t pid, int64_t now_ns);
void node_job_end_step(NodeJob *job, const char *name, int64_t now_ns);

/* Its record so far, without the bulky parts. */
json_t *node_job_snapshot(NodeJob *job);
