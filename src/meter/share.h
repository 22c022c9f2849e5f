/* A job's share of a machine: active power by use, idle power by allocation.
 *
 * A job with no allocation is charged for the idle power of whatever other processes leave unused.
 * Runs that have the same allocation, or that have none, split its idle power evenly.
 */
#pragma once

#include "meter/channel.h"

/* Everything counts from the start of the job. */
typedef struct {
    double elapsed_s;
    double machine_cpu_s, job_cpu_s;
    double machine_io_bytes, job_io_bytes;
} Use;

/* GPUs are told apart by their number modulo this. */
#define SHARED_GPUS 16

/* The other measured runs on the machine, as means over an interval. All are 0 for a lone run. */
typedef struct {
    double present; /* the part of the interval in which there was any */
    double ceded;   /* the part of the job's allocation that went to runs sharing it */
    double gpus_ceded[SHARED_GPUS]; /* the same for each GPU */
    double allocated_cpus;          /* in allocations other than the job's */
} Neighbours;

/* Starts zeroed, apart from the first four fields. */
typedef struct {
    int cpus;
    double allocated_cpus;               /* 0 without an allocation */
    double idle_over_peak[N_COMPONENTS]; /* each component's idle power, as a part of its peak */
    gboolean others_are_unseen;          /* a container that is shown only its own CPUs */

    Neighbours neighbours; /* the caller sets them before each update */
    Use before;
    double others_cpu_s, others_io_bytes; /* the use attributed to other processes so far */

    /* Over the latest interval, each from 0 to 1. */
    double busy;    /* the part of the machine that anyone used */
    double held;    /* the part of the machine that is the job's */
    double used;    /* the job's part of the CPU time that was used */
    double io_used; /* the job's part of the I/O */
} Share;

void share_update(Share *share, const Use *use);

/* The job's part of a channel's energy in the latest interval, when it drew `power_w`. */
double share_of(const Share *share, const Channel *channel, double power_w);
