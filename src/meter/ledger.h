/* What is kept of a run's samples, in constant memory: the job's share, the peak and the shape. */
#pragma once

#include "base/clock.h"
#include "meter/channel.h"
#include "meter/series.h"

/* Peak power is a mean over at least this long. Over less, sensors' updates look like spikes. */
#define LEDGER_PEAK_WINDOW_NS (200 * NS_PER_MS)

typedef struct {
    GArray *channels;
    double *totals_uj; /* each channel's, at the latest sample */
    double *weights;   /* the job's part of each channel, for the samples to come; at first 1 */
    double components_uj[N_COMPONENTS];
    double job_uj[N_COMPONENTS];
    Point latest; /* the time since the start, and the machine's energy */
    Point peak_from;
    double peak_w;
    Series shape;
    int64_t shape_step_ns;
} Ledger;

Ledger *ledger_new(GArray *channels);
void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

/* Takes the next sample: the time since the start, and every channel's total. */
void ledger_add(Ledger *ledger, int64_t time_ns, const double *totals_uj);

/* What the job's energy would be if this sample were the next. */
void ledger_preview(const Ledger *ledger, const double *totals_uj, double job_uj[N_COMPONENTS]);

/* The job's part of a component so far, from 0 to 1. */
double ledger_job_fraction(const Ledger *ledger, Component component);

double ledger_peak_w(const Ledger *ledger);

/* The mean power in up to `most` equal stretches of the run. Returns how many. */
int ledger_profile(Ledger *ledger, double *power_w, int most);
