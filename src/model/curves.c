#include "model/curves.h"

#include <math.h>

#define FEWEST_SWEEPS 3

/* Dynamic power rises with the clock and with the square of a voltage that follows it in part. */
#define POWER_EXPONENT 2.2

Sweep *sweep_new(void)
{
    return g_array_new(FALSE, TRUE, sizeof(Observation));
}

static int compare_settings(gconstpointer a, gconstpointer b)
{
    double left = ((const Observation *)a)->setting, right = ((const Observation *)b)->setting;
    return (left > right) - (left < right);
}

Sweep *sweep_merge_repeats(const Sweep *runs, GArray *counts)
{
    g_autoptr(GArray) sorted = g_array_append_vals(sweep_new(), runs->data, runs->len);
    g_array_sort(sorted, compare_settings);
    Sweep *merged = sweep_new();
    for (guint first = 0, end = 0; first < sorted->len; first = end) {
        const Observation *group = &g_array_index(sorted, Observation, first);
        while (end < sorted->len &&
               g_array_index(sorted, Observation, end).setting == group->setting)
            end++;
        int n = (int)(end - first);
        Observation mean = group[n - 1];
        double time_s = 0, energy_j = 0;
        for (int i = 0; n > 1 && i < n; i++) {
            time_s += group[i].time_s;
            energy_j += group[i].time_s * group[i].power_w;
            mean.time_s = time_s / n;
            mean.power_w = energy_j / time_s;
        }
        g_array_append_val(merged, mean);
        if (counts)
            g_array_append_val(counts, n);
    }
    return merged;
}

void observation_features(const Observation *run, double features[N_FEATURES])
{
    double cycles = run->cycles > 0 ? run->cycles : NAN;
    double instructions = run->instructions > 0 ? run->instructions : NAN;
    double accesses = run->memory_accesses > 0 ? run->memory_accesses : NAN;
    features[0] = log(run->power_w);
    features[1] = log(cycles / instructions);
    features[2] = log(accesses / instructions + 1e-5);
    features[3] = accesses / (run->cycles > 0 ? cycles : instructions);
    features[4] = log((run->cycles > 0 ? cycles : instructions) / run->time_s);
}

static double capped_w(const Observation *run)
{
    return run->capped_w > 0 ? run->capped_w : run->power_w;
}

/* Interpolates and extrapolates log time and log power, linearly in the log of the setting. A cap
 * above the highest changes nothing, and one below the lowest is assumed to be reached. */
static void sweep_at(SettingKind kind, const Sweep *sweep, double setting, double *log_time,
                     double *log_power)
{
    const Observation *low = &g_array_index(sweep, Observation, 0);
    const Observation *last = low + sweep->len - 1;
    while (low + 1 < last && low[1].setting < setting)
        low++;
    if (kind == SETTING_CAP)
        setting = MIN(setting, last->setting);

    double span = log(low[1].setting / low->setting), along = log(setting / low->setting);
    double time_slope = log(low[1].time_s / low->time_s) / span;
    double power_slope = log(low[1].power_w / low->power_w) / span;
    if (kind == SETTING_CAP && along < 0) {
        time_slope = MIN(time_slope, -1);
        power_slope = capped_w(low) / low->power_w;
    }
    *log_time = log(low->time_s) + time_slope * along;
    *log_power = log(low->power_w) + power_slope * along;
}

static Curve *add_curve(GArray *curves, guint n_settings)
{
    g_array_set_size(curves, curves->len + 1);
    Curve *curve = &g_array_index(curves, Curve, curves->len - 1);
    *curve = (Curve){.features = {NAN, NAN, NAN, NAN, NAN},
                     .log_time = g_new(double, n_settings),
                     .log_power = g_new(double, n_settings),
                     .weight = 1};
    return curve;
}

static void add_measured(GArray *curves, const Frame *frame, const Sweep *sweep)
{
    const Observation *nearest = &g_array_index(sweep, Observation, 0);
    for (guint i = 1; i < sweep->len; i++) {
        const Observation *run = &g_array_index(sweep, Observation, i);
        if (fabs(run->setting - frame->reference.setting) <
            fabs(nearest->setting - frame->reference.setting))
            nearest = run;
    }
    Curve *curve = add_curve(curves, frame->settings->len);
    observation_features(nearest, curve->features);

    /* What a cap does depends on how it compares with the power that the application would draw. */
    double scale = frame->kind == SETTING_CAP ? capped_w(nearest) / capped_w(&frame->reference) : 1;
    double base_time = 0, base_power = 0;
    sweep_at(frame->kind, sweep, frame->reference.setting * scale, &base_time, &base_power);
    for (guint i = 0; i < frame->settings->len; i++) {
        sweep_at(frame->kind, sweep, g_array_index(frame->settings, double, i) * scale,
                 &curve->log_time[i], &curve->log_power[i]);
        curve->log_time[i] -= base_time;
        curve->log_power[i] -= base_power;
    }
}

/* Adds a curve from a physical model. `sensitivity` is the fraction of the time that scales with
 * the clock, and `idle` the fraction of the power that does not. Under a cap, the clock falls until
 * the power fits. */
static void add_physical(GArray *curves, const Frame *frame, double sensitivity, double idle)
{
    const Observation *reference = &frame->reference;
    Curve *curve = add_curve(curves, frame->settings->len);
    for (guint i = 0; i < frame->settings->len; i++) {
        double setting = g_array_index(frame->settings, double, i);
        double clock = setting / reference->setting;
        double power = idle + (1 - idle) * pow(clock, POWER_EXPONENT);
        if (frame->kind == SETTING_CAP) {
            double kept = setting < reference->setting ? MIN(1, setting / capped_w(reference)) : 1;
            clock = pow(MAX((kept - idle / 2) / (1 - idle / 2), 0.01), 1 / POWER_EXPONENT);
            power = 1 - (1 - kept) * MIN(1, capped_w(reference) / reference->power_w);
        }
        curve->log_time[i] = log(1 - sensitivity + sensitivity / clock);
        curve->log_power[i] = log(power);
    }
}

static void curve_clear(gpointer curve)
{
    g_free(((Curve *)curve)->log_time);
    g_free(((Curve *)curve)->log_power);
}

GArray *curves_new(const Frame *frame, const GPtrArray *sweeps)
{
    GArray *curves = g_array_new(FALSE, FALSE, sizeof(Curve));
    g_array_set_clear_func(curves, curve_clear);
    for (guint i = 0; sweeps && i < sweeps->len; i++) {
        g_autoptr(GArray) sweep = sweep_merge_repeats(sweeps->pdata[i], NULL);
        if (sweep->len >= 2)
            add_measured(curves, frame, sweep);
    }
    if (curves->len >= FEWEST_SWEEPS)
        return curves;

    /* Most programs follow the clock closely, so the family leans that way. */
    static const double sensitivities[] = {0.1, 0.4, 0.7, 0.9, 1, 1};
    for (size_t i = 0; i < G_N_ELEMENTS(sensitivities); i++) {
        add_physical(curves, frame, sensitivities[i], 0.35);
        add_physical(curves, frame, sensitivities[i], 0.65);
    }
    return curves;
}
