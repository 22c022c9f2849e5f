#include "meter/ledger.h"

#include <string.h>

#include "meter/breakdown.h"

#define SHAPE_POINTS 512

Ledger *ledger_new(GArray *channels)
{
    Ledger *ledger = g_new0(Ledger, 1);
    ledger->channels = g_array_ref(channels);
    ledger->totals_uj = g_new0(double, channels->len);
    ledger->weights = g_new(double, channels->len);
    for (guint i = 0; i < channels->len; i++)
        ledger->weights[i] = 1;
    series_init(&ledger->shape, 0, 0);
    ledger->shape_step_ns = 10 * NS_PER_MS;
    return ledger;
}

void ledger_free(Ledger *ledger)
{
    g_array_unref(ledger->channels);
    g_free(ledger->totals_uj);
    g_free(ledger->weights);
    series_clear(&ledger->shape);
    g_free(ledger);
}

/* Each component's step is charged at the mean of its channels' weights, by their energy. */
static void charge(const Ledger *ledger, const double *totals_uj, double *components_uj,
                   double *job_uj)
{
    double charged[N_COMPONENTS] = {0}, moved[N_COMPONENTS] = {0};
    for (guint i = 0; i < ledger->channels->len; i++) {
        const Channel *channel = channel_at(ledger->channels, i);
        if (channel_is_added(channel)) {
            double step_uj = MAX(totals_uj[i] - ledger->totals_uj[i], 1e-9);
            charged[channel->component] += ledger->weights[i] * step_uj;
            moved[channel->component] += step_uj;
        }
    }
    breakdown_split(ledger->channels, totals_uj, components_uj);
    for (Component c = 0; c < N_COMPONENTS; c++) {
        double weight = moved[c] > 0 ? charged[c] / moved[c] : 0;
        job_uj[c] = ledger->job_uj[c] + weight * (components_uj[c] - ledger->components_uj[c]);
    }
}

void ledger_preview(const Ledger *ledger, const double *totals_uj, double job_uj[N_COMPONENTS])
{
    double components_uj[N_COMPONENTS];
    charge(ledger, totals_uj, components_uj, job_uj);
}

static double power_between(Point from, Point to)
{
    return to.time_ns > from.time_ns
               ? 1e3 * (to.value - from.value) / (double)(to.time_ns - from.time_ns)
               : 0;
}

void ledger_add(Ledger *ledger, int64_t time_ns, const double *totals_uj)
{
    double components_uj[N_COMPONENTS];
    charge(ledger, totals_uj, components_uj, ledger->job_uj);
    memcpy(ledger->components_uj, components_uj, sizeof components_uj);
    memcpy(ledger->totals_uj, totals_uj, ledger->channels->len * sizeof *totals_uj);

    ledger->latest = (Point){time_ns, 0};
    for (Component component = 0; component < N_COMPONENTS; component++)
        ledger->latest.value += components_uj[component];

    if (time_ns - ledger->peak_from.time_ns >= LEDGER_PEAK_WINDOW_NS) {
        ledger->peak_w = MAX(ledger->peak_w, power_between(ledger->peak_from, ledger->latest));
        ledger->peak_from = ledger->latest;
    }
    if (time_ns - series_last(&ledger->shape).time_ns >= ledger->shape_step_ns)
        series_add(&ledger->shape, time_ns, ledger->latest.value);
    if (ledger->shape.n >= SHAPE_POINTS) {
        series_thin(&ledger->shape);
        ledger->shape_step_ns = time_ns / (SHAPE_POINTS / 2);
    }
}

double ledger_job_fraction(const Ledger *ledger, Component component)
{
    double all_uj = ledger->components_uj[component];
    return all_uj > 0 ? CLAMP(ledger->job_uj[component] / all_uj, 0, 1) : 0;
}

double ledger_peak_w(const Ledger *ledger)
{
    return MAX(ledger->peak_w, power_between((Point){0, 0}, ledger->latest));
}

int ledger_profile(Ledger *ledger, double *power_w, int most)
{
    series_add(&ledger->shape, ledger->latest.time_ns, ledger->latest.value);
    int n = CLAMP((int)ledger->shape.n / 2, 1, most);
    Point from = {0, 0};
    for (int i = 0; i < n; i++) {
        int64_t time_ns = (int64_t)((double)ledger->latest.time_ns * (i + 1) / n);
        Point to = {time_ns, series_at(&ledger->shape, time_ns)};
        power_w[i] = MAX(0, power_between(from, to));
        from = to;
    }
    return n;
}
