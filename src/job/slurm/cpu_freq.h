/* Setting a job's clock where there is no jouleryd: through a step with Slurm's --cpu-freq, which
 * lasts as long as the command. Slurm sets the job's CPUs for that step, and restores them after.
 */
#pragma once

#include "meter/sensors/sysroot.h"

typedef struct SlurmClock SlurmClock;

/* This node's available clocks, in the form that job_settings_ask_offer returns. */
json_t *slurm_clock_offer(Sysroot *root, GError **error);

/* Holds the clock on the allocation's nodes or, within a step, on this one. Fails unless each node
 * shows that it took effect. Sets the record's "settings". */
SlurmClock *slurm_clock_hold(Sysroot *root, double mhz, gboolean this_node, json_t *record,
                             GError **error);

/* The value of --cpu-freq that it holds. */
const char *slurm_clock_request(const SlurmClock *clock);

/* Frees it, and flags what went wrong meanwhile, unless `flags` is NULL. */
void slurm_clock_release(SlurmClock *clock, json_t *flags);

/* The clock that Slurm has pinned a CPU to, or 0. */
double slurm_clock_read_mhz(Sysroot *root, int cpu);
