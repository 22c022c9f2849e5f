/* A scheduler's job on this node, and its steps. It has its own meter, fed from the daemon's. */
#pragma once

#include "meter/usage/descendants.h"
#include "meter/usage/job_share.h"
#include "node/lease.h"
#include "runs/store/figures.h"
#include "runs/store/writer.h"

typedef struct NodeJob {
    struct NodeJob *next;
    char id[JOB_ID_SIZE];
    json_t *record;
    Meter *meter;
    RunWriter *writer;
    int64_t start_ns, row_due_ns; /* of this record */

    /* The sum and the flags of its records from before the node's sensors changed. */
    RunFigures earlier;
    json_t *earlier_flags;

    double part;         /* the fraction of the node's CPUs that it has; 0 until known */
    GArray *steps;       /* that are running */
    ResourceUse ended;   /* the use of the steps that have ended */
    gboolean is_resumed; /* the daemon has restarted, so the job's processes are unknown */
    JobShare job_share;
    Use base; /* the machine's and the job's use when this record began */

    Lease *lease;
    gboolean has_settings;           /* the controller has answered for it */
    gboolean has_slurm_clock;        /* a step gave --cpu-freq, so Slurm sets the clock */
    int start_waiter, report_waiter; /* connections that await a reply, or -1 */
    int64_t released_ns;             /* when its prolog was released */
    int64_t start_deadline_ns, report_deadline_ns;
} NodeJob;

/* `description` has the first members of the job's record. Call just after the monitor samples. */
NodeJob *node_job_start(Monitor *monitor, const char *spool, json_t *description);

/* The members that a job's record passes on to one that continues it. */
json_t *node_job_description(const json_t *record);

/* For a change of sensors: stores the record with a flag that names the change, and then begins a
 * further one. Nothing else may be done with the job in between. */
void node_job_end_record(NodeJob *job, Monitor *monitor, const char *change);
void node_job_begin_record(NodeJob *job, Monitor *monitor, const char *spool);

/* Stores the record, as complete or for the next daemon to resume, and frees the job. Returns the
 * job's energy. */
double node_job_end(NodeJob *job, Monitor *monitor, gboolean is_complete);

/* Its share of the node's energy so far. */
double node_job_energy_j(NodeJob *job, int64_t now_ns);

void node_job_sample(NodeJob *job, int64_t now_ns);

/* Sets the job's fraction of each channel in its writer; see meter/usage/job_share.h. */
void node_job_weigh(NodeJob *job, Monitor *monitor, int64_t now_ns);

/* `pid` is the process that a step's tasks descend from. */
void node_job_start_step(NodeJob *job, const char *name, pid_t pid, int64_t now_ns);
void node_job_end_step(NodeJob *job, const char *name, int64_t now_ns);

/* Its record so far, with the earlier ones added and without the bulky parts. */
json_t *node_job_snapshot(NodeJob *job);
