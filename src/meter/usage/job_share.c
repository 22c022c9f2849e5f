#include "meter/usage/job_share.h"

#include <stdlib.h>
#include <string.h>

#include "meter/tree.h"

static double idle_over_peak(const PowerCurve *curve)
{
    return curve->power_w[0] / curve->power_w[MODEL_LEVELS - 1];
}

JobShare job_share_new(Sensors *sensors)
{
    NodeModel model = sensors_model(sensors);
    return (JobShare){
        .share = {.cpus = sensors->machine.cpus,
                  .idle_over_peak = {[COMPONENT_CPU] = idle_over_peak(&model.cpu),
                                     [COMPONENT_DRAM] = idle_over_peak(&model.dram),
                                     [COMPONENT_OTHER] = idle_over_peak(&model.rest)}},
        .sensors = sensors,
        .previous_uj = g_new0(double, sensors->channels->len),
    };
}

void job_share_clear(JobShare *job_share)
{
    g_clear_pointer(&job_share->previous_uj, g_free);
}

/* A whole-node meter includes the GPUs that cannot be read, so their energy ends up in `other`.
 * Where they may belong to another job, charging any of `other` could charge that job's work. */
static gboolean other_has_foreign_gpus(const JobShare *job_share, const MeasuredJob *job)
{
    const GArray *channels = job_share->sensors->channels;
    gboolean is_allocated =
        job_share->share.allocated_cpus > 0 || gpus_are_allocated(GPU_NVIDIA, job);
    gboolean has_container = FALSE, has_foreign = FALSE;
    for (guint i = 0; i < channels->len; i++) {
        const Channel *channel = channel_at(channels, i);
        has_container |= channel->role == ROLE_CONTAINER;
        /* A GPU with a remedy lacks only a library or a permission, and is not hidden by a cgroup.
         * A job with no allocation may well be its user. */
        if (channel->component == COMPONENT_GPU && tree_is_missed(channels, channel))
            has_foreign |= !channel->remedy || is_allocated;
    }
    return has_container && has_foreign;
}

static int gpu_number(const Channel *channel)
{
    const char *number = strchr(channel->part, '/');
    return number ? (int)(strtoul(number + 1, NULL, 10) % SHARED_GPUS) : 0;
}

static unsigned charged_gpus(const GArray *channels, const double *weights)
{
    unsigned gpus = 0;
    for (guint i = 0; i < channels->len; i++) {
        const Channel *channel = channel_at(channels, i);
        if (channel->component == COMPONENT_GPU && channel->role == ROLE_COUNTED && weights[i] > 0)
            gpus |= 1U << gpu_number(channel);
    }
    return gpus;
}

unsigned job_share_first_gpus(const JobShare *job_share, const MeasuredJob *job)
{
    const GArray *channels = job_share->sensors->channels;
    g_autofree double *weights = g_new0(double, channels->len);
    sensors_share(job_share->sensors, job, weights);
    return charged_gpus(channels, weights);
}

/* Runs that may use the same GPUs split those on which they have no process. */
static void split_unused_gpus(const JobShare *job_share, const MeasuredJob *job, double *weights)
{
    const GArray *channels = job_share->sensors->channels;
    g_autofree double *in_use = g_new0(double, channels->len);
    g_autoptr(GPtrArray) no_lists = g_ptr_array_new();
    char *empty_environment[] = {NULL};
    g_ptr_array_add(no_lists, empty_environment);
    sensors_share(job_share->sensors, &(MeasuredJob){no_lists, job->pids, TRUE}, in_use);
    for (guint i = 0; i < channels->len; i++) {
        if (channel_at(channels, i)->component == COMPONENT_GPU && weights[i] > in_use[i])
            weights[i] -=
                (weights[i] - in_use[i]) *
                job_share->share.neighbours.gpus_ceded[gpu_number(channel_at(channels, i))];
    }
}

void job_share_weigh(JobShare *job_share, const MeasuredJob *job, const Use *use, Meter *meter,
                     int64_t now_ns, double *weights)
{
    const GArray *channels = job_share->sensors->channels;
    double interval_us = 1e6 * MAX(use->elapsed_s - job_share->share.before.elapsed_s, 1e-9);
    share_update(&job_share->share, use);
    job_share->has_hidden_gpus = other_has_foreign_gpus(job_share, job);

    g_autofree double *totals_uj = g_new(double, channels->len);
    meter_totals_at(meter, now_ns, totals_uj);
    for (guint i = 0; i < channels->len; i++) {
        const Channel *channel = channel_at(channels, i);
        double power_w = (totals_uj[i] - job_share->previous_uj[i]) / interval_us;
        weights[i] = job_share->has_hidden_gpus && channel->role == ROLE_CONTAINER
                         ? 0
                         : share_of(&job_share->share, channel, power_w);
        job_share->previous_uj[i] = totals_uj[i];
    }
    sensors_share(job_share->sensors, job, weights);
    job_share->gpus = charged_gpus(channels, weights);
    if (job_share->gpus && job_share->share.neighbours.present > 0)
        split_unused_gpus(job_share, job, weights);
}
