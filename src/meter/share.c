#include "meter/share.h"

/* The machine's CPU time comes in ticks of 10 ms, so it can seem to be this far ahead. */
#define TICK_ERROR_S 0.02

/* Below this many CPUs, what runs beside the job is the system's housekeeping, not a neighbour. */
#define HOUSEKEEPING_CPUS 0.05

/* The use by other processes in the latest interval. It is derived from running totals, so that the
 * rounding errors of successive intervals cancel instead of adding up. */
static double newly_used(double *so_far, double total, double limit)
{
    double step = CLAMP(total - *so_far, 0, limit);
    *so_far += step;
    return step;
}

/* The part of the machine whose idle power the job pays for. All runs' parts add up to 1 at most.
 */
static double held_part(const Share *share, double own_busy)
{
    double kept = 1 - share->neighbours.ceded;
    double elsewhere = share->neighbours.allocated_cpus / share->cpus;
    if (share->allocated_cpus > 0) {
        /* Quotas can promise more CPUs than there are. */
        double allocated = MIN(1, share->allocated_cpus / share->cpus);
        return kept * allocated / MAX(1, allocated + elsewhere);
    }
    double unallocated = MAX(0, 1 - elsewhere);
    return MIN(own_busy + kept * MAX(0, unallocated - share->busy), unallocated);
}

void share_update(Share *share, const Use *use)
{
    double time_s = use->elapsed_s - share->before.elapsed_s;
    if (time_s <= 0)
        return;
    double capacity_s = share->cpus * time_s;
    double job_s = CLAMP(use->job_cpu_s - share->before.job_cpu_s, 0, capacity_s);
    double others_s =
        newly_used(&share->others_cpu_s, use->machine_cpu_s - use->job_cpu_s - TICK_ERROR_S,
                   capacity_s - job_s);
    if (others_s < HOUSEKEEPING_CPUS * time_s)
        others_s = 0;

    double job_bytes = MAX(0, use->job_io_bytes - share->before.job_io_bytes);
    double moved_bytes = MAX(0, use->machine_io_bytes - share->before.machine_io_bytes);
    /* A job's writes reach the drive after a delay, so its excess carries over to later
     * intervals. */
    double others_bytes =
        newly_used(&share->others_io_bytes, use->machine_io_bytes - use->job_io_bytes, moved_bytes);
    share->before = *use;

    share->busy = (job_s + others_s) / capacity_s;
    share->held = held_part(share, job_s / capacity_s);
    share->used = share->busy > 0 ? job_s / (job_s + others_s) : share->held;
    share->io_used = moved_bytes > 0 ? 1 - others_bytes / moved_bytes : job_bytes > 0;
    if (share->others_are_unseen)
        share->used = MIN(share->held, job_s / capacity_s);
    /* A job that was given the whole machine pays for all that happens on it, while no other run
     * can claim some of that. */
    if (share->allocated_cpus >= share->cpus) {
        share->used = 1 - share->neighbours.present * (1 - share->used);
        share->io_used = 1 - share->neighbours.present * (1 - share->io_used);
    }
}

double share_of(const Share *share, const Channel *channel, double power_w)
{
    switch (channel->component) {
    case COMPONENT_GPU:
    case COMPONENT_ACCELERATOR:
        return share->held;
    case COMPONENT_DISK: {
        double idle =
            channel->idle_w > 0 && power_w > channel->idle_w ? channel->idle_w / power_w : 1;
        return idle * share->held + (1 - idle) * share->io_used;
    }
    default: {
        /* Power is taken to rise in a straight line from idle to full load. */
        double at_idle = share->idle_over_peak[channel->component];
        double idle = share->busy > 0 ? at_idle / (at_idle + (1 - at_idle) * share->busy) : 1;
        return idle * share->held + (1 - idle) * share->used;
    }
    }
}
