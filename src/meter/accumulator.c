#include "meter/accumulator.h"

#include <string.h>

#include "meter/breakdown.h"

#define SHAPE_POINTS 512

Accumulator *accumulator_new(GArray *channels)
{
    Accumulator *accumulator = g_new0(Accumulator, 1);
    accumulator->channels = g_array_ref(channels);
    accumulator->totals_uj = g_new0(double, channels->len);
    accumulator->weights = g_new(double, channels->len);
    for (guint i = 0; i < channels->len; i++)
        accumulator->weights[i] = 1;
    series_init(&accumulator->shape, 0, 0);
    accumulator->shape_step_ns = 10 * NS_PER_MS;
    return accumulator;
}

void accumulator_free(Accumulator *accumulator)
{
    g_array_unref(accumulator->channels);
    g_free(accumulator->totals_uj);
    g_free(accumulator->weights);
    series_clear(&accumulator->shape);
    g_free(accumulator);
}

/* Charges the job for each component's new energy. The weight is the mean of the weights of the
 * component's channels, weighted by their energy. */
static void charge(const Accumulator *accumulator, const double *totals_uj, double *components_uj,
                   double *job_uj)
{
    double charged[N_COMPONENTS] = {0}, moved[N_COMPONENTS] = {0};
    for (guint i = 0; i < accumulator->channels->len; i++) {
        const Channel *channel = channel_at(accumulator->channels, i);
        if (channel_is_added(channel)) {
            double step_uj = MAX(totals_uj[i] - accumulator->totals_uj[i], 1e-9);
            charged[channel->component] += accumulator->weights[i] * step_uj;
            moved[channel->component] += step_uj;
        }
    }
    breakdown_split(accumulator->channels, totals_uj, components_uj);
    for (Component c = 0; c < N_COMPONENTS; c++) {
        double weight = moved[c] > 0 ? charged[c] / moved[c] : 0;
        job_uj[c] =
            accumulator->job_uj[c] + weight * (components_uj[c] - accumulator->components_uj[c]);
    }
}

void accumulator_preview(const Accumulator *accumulator, const double *totals_uj,
                         double job_uj[N_COMPONENTS])
{
    double components_uj[N_COMPONENTS];
    charge(accumulator, totals_uj, components_uj, job_uj);
}

static double power_between(Point from, Point to)
{
    return to.time_ns > from.time_ns
               ? 1e3 * (to.value - from.value) / (double)(to.time_ns - from.time_ns)
               : 0;
}

void accumulator_add(Accumulator *accumulator, int64_t time_ns, const double *totals_uj)
{
    double components_uj[N_COMPONENTS];
    charge(accumulator, totals_uj, components_uj, accumulator->job_uj);
    memcpy(accumulator->components_uj, components_uj, sizeof components_uj);
    memcpy(accumulator->totals_uj, totals_uj, accumulator->channels->len * sizeof *totals_uj);

    accumulator->latest = (Point){time_ns, 0};
    for (Component component = 0; component < N_COMPONENTS; component++)
        accumulator->latest.value += components_uj[component];

    if (time_ns - accumulator->peak_from.time_ns >= ACCUMULATOR_PEAK_WINDOW_NS) {
        accumulator->peak_w =
            MAX(accumulator->peak_w, power_between(accumulator->peak_from, accumulator->latest));
        accumulator->peak_from = accumulator->latest;
    }
    if (time_ns - series_last(&accumulator->shape).time_ns >= accumulator->shape_step_ns)
        series_add(&accumulator->shape, time_ns, accumulator->latest.value);
    if (accumulator->shape.n >= SHAPE_POINTS) {
        series_thin(&accumulator->shape);
        accumulator->shape_step_ns = time_ns / (SHAPE_POINTS / 2);
    }
}

double accumulator_job_fraction(const Accumulator *accumulator, Component component)
{
    double all_uj = accumulator->components_uj[component];
    return all_uj > 0 ? CLAMP(accumulator->job_uj[component] / all_uj, 0, 1) : 0;
}

double accumulator_peak_w(const Accumulator *accumulator)
{
    return MAX(accumulator->peak_w, power_between((Point){0, 0}, accumulator->latest));
}

int accumulator_profile(Accumulator *accumulator, double *power_w, int most)
{
    series_add(&accumulator->shape, accumulator->latest.time_ns, accumulator->latest.value);
    int n = CLAMP((int)accumulator->shape.n / 2, 1, most);
    Point from = {0, 0};
    for (int i = 0; i < n; i++) {
        int64_t time_ns = (int64_t)((double)accumulator->latest.time_ns * (i + 1) / n);
        Point to = {time_ns, series_at(&accumulator->shape, time_ns)};
        power_w[i] = MAX(0, power_between(from, to));
        from = to;
    }
    return n;
}
