/* One scheduler's job on this node: a meter of its own, fed from the daemon's, and its steps. */
#pragma once

#include "control/lease.h"
#include "job/descendants.h"
#include "meter/share.h"
#include "store/writer.h"

typedef struct Tenancy {
    struct Tenancy *next;
    char id[JOB_ID_SIZE];
    json_t *record;
    Meter *meter;
    RunWriter *writer;
    int64_t start_ns, row_due_ns;

    double part;         /* of the node's CPUs that it was given; 0 until that is known */
    GArray *steps;       /* that are running */
    Spent ended;         /* by those that are not */
    gboolean is_resumed; /* after a restart, so its processes are not known */
    Share share;
    Use base; /* the machine's, at the start */
    double *weighed_uj;

    Lease *lease;
    gboolean is_steered;             /* the controller has answered for it */
    gboolean yields;                 /* its clock to Slurm's --cpu-freq */
    int start_waiter, report_waiter; /* connections that await a reply, or -1 */
    int64_t released_ns;             /* when it was let start */
    int64_t start_deadline_ns, report_deadline_ns;
} Tenancy;

/* `description` holds the members that its record starts with. The monitor has just sampled. */
Tenancy *tenancy_start(Monitor *monitor, const char *spool, json_t *description);

/* Stores its record: as complete, or else for the next daemon to take up. Returns its energy. */
double tenancy_end(Tenancy *tenancy, Monitor *monitor, gboolean is_complete);

/* Its share of the node's energy so far. */
double tenancy_energy_j(Tenancy *tenancy, int64_t now_ns);

void tenancy_sample(Tenancy *tenancy, int64_t now_ns);

/* Sets the weights of its writer, by the rule of shares. */
void tenancy_weigh(Tenancy *tenancy, Monitor *monitor, int64_t now_ns);

/* `pid` is the process that a step's tasks descend from. */
void tenancy_start_step(Tenancy *tenancy, const char *name, pid_t pid, int64_t now_ns);
void tenancy_end_step(Tenancy *tenancy, const char *name, int64_t now_ns);

/* Its record so far, without the bulky parts. */
json_t *tenancy_snapshot(Tenancy *tenancy);
