/* A job's share of each channel of a node. `joulery run` and the daemon both use this.
 *
 * It combines three rules: CPUs, memory and drives by use and allocation (meter/share.h), GPUs by
 * what the job was given, and no share of a whole-node meter that includes unreadable GPUs.
 */
#pragma once

#include "meter/sensors/sensors.h"
#include "meter/share.h"

#define HIDDEN_GPUS_MESSAGE                                                                        \
    "'other' includes GPUs that this job cannot read, so none of it is in its share"

typedef struct {
    Share share; /* the caller sets its allocation */
    Sensors *sensors;
    double *previous_uj;      /* each channel's total when the weights were last set */
    gboolean has_hidden_gpus; /* if so, the caller flags the run with HIDDEN_GPUS_MESSAGE */
    unsigned gpus;            /* a bit for each GPU that the job was last charged for */
} JobShare;

/* The share of a job that has no allocation and has not started. */
JobShare job_share_new(Sensors *sensors);
void job_share_clear(JobShare *job_share);

/* What `gpus` is expected to be, before the first weights are set. */
unsigned job_share_first_gpus(const JobShare *job_share, const MeasuredJob *job);

/* Sets the job's fraction of each channel in `weights`, for the time since the previous call.
 * `use` and the meter's totals both count from the start of the job to `now_ns`. */
void job_share_weigh(JobShare *job_share, const MeasuredJob *job, const Use *use, Meter *meter,
                     int64_t now_ns, double *weights);
