#include "node/clock_sampler.h"

#include <math.h>

#include "node/cpu_load.h"

/* A job that ends before the first look costs nothing. */
#define FIRST_PERIOD_MS 100
#define PERIOD_MS 1000

/* For an idle CPU the kernel shows the clock that was asked for, and not one that it measured. */
#define LEAST_BUSY 0.8

struct ClockSampler {
    Sysroot *root;
    gboolean (*is_wanted)(int cpu, gconstpointer data);
    gconstpointer data;
    CpuLoad load;
    guint timer, period_ms;
    double sum_khz, n_samples;
};

static gboolean sample(gpointer data)
{
    ClockSampler *sampler = data;
    BusiestCpu busiest =
        cpu_load_busiest(&sampler->load, sampler->root, sampler->is_wanted, sampler->data);
    int64_t khz = busiest.cpu < 0 || busiest.busy < LEAST_BUSY
                      ? 0
                      : sysroot_read_number(
                            sampler->root, "/sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq",
                            busiest.cpu);
    if (khz > 0) {
        sampler->sum_khz += (double)khz;
        sampler->n_samples++;
    }
    sampler->timer = g_timeout_add(sampler->period_ms, sample, sampler);
    sampler->period_ms = MIN(2 * sampler->period_ms, PERIOD_MS);
    return G_SOURCE_REMOVE;
}

ClockSampler *clock_sampler_new(Sysroot *root, gboolean (*is_wanted)(int cpu, gconstpointer data),
                                gconstpointer data)
{
    ClockSampler *sampler = g_new(ClockSampler, 1);
    *sampler = (ClockSampler){.root = root,
                              .is_wanted = is_wanted,
                              .data = data,
                              .timer = g_timeout_add(FIRST_PERIOD_MS, sample, sampler),
                              .period_ms = FIRST_PERIOD_MS};
    return sampler;
}

double clock_sampler_finish(ClockSampler *sampler)
{
    double mhz = sampler->n_samples > 0 ? round(sampler->sum_khz / sampler->n_samples / 1e3) : 0;
    g_source_remove(sampler->timer);
    cpu_load_clear(&sampler->load);
    g_free(sampler);
    return mhz;
}
