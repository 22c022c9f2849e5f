/* Accumulates a run's samples in constant memory: the job's share, the peak power, and a coarse
 * curve of energy over time. */
#pragma once

#include "base/clock.h"
#include "meter/channel.h"
#include "meter/series.h"

/* Peak power is a mean over at least this long. Over less, sensors' updates look like spikes. */
#define ACCUMULATOR_PEAK_WINDOW_NS (200 * NS_PER_MS)

typedef struct {
    GArray *channels;
    double *totals_uj; /* each channel's, at the latest sample */
    double *weights;   /* the job's fraction of each channel for later samples; at first 1 */
    double components_uj[N_COMPONENTS];
    double job_uj[N_COMPONENTS];
    Point latest; /* the time since the start, and the machine's energy */
    Point peak_from;
    double peak_w;
    Series shape;
    int64_t shape_step_ns;
} Accumulator;

Accumulator *accumulator_new(GArray *channels);
void accumulator_free(Accumulator *accumulator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Accumulator, accumulator_free)

/* Takes the next sample: the time since the start, and every channel's total. */
void accumulator_add(Accumulator *accumulator, int64_t time_ns, const double *totals_uj);

/* What the job's energy would be if this sample were the next. */
void accumulator_preview(const Accumulator *accumulator, const double *totals_uj,
                         double job_uj[N_COMPONENTS]);

/* The job's part of a component so far, from 0 to 1. */
double accumulator_job_fraction(const Accumulator *accumulator, Component component);

double accumulator_peak_w(const Accumulator *accumulator);

/* The mean power in up to `most` equal stretches of the run. Returns how many. */
int accumulator_profile(Accumulator *accumulator, double *power_w, int most);
