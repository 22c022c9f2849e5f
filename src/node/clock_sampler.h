/* The clock that a job's cores really run at, which boost and the firmware can make differ from
 * their limit. It is the mean of scaling_cur_freq on the busiest of them, read once a second. */
#pragma once

#include "meter/sensors/sysroot.h"

typedef struct ClockSampler ClockSampler;

/* `is_wanted` tells the job's CPUs. */
ClockSampler *clock_sampler_new(Sysroot *root, gboolean (*is_wanted)(int cpu, gconstpointer data),
                                gconstpointer data);

/* Frees the sampler, and returns the mean in MHz, or 0 if no core was seen busy. */
double clock_sampler_finish(ClockSampler *sampler);
