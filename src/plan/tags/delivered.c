#include "plan/tags/delivered.h"

#include <math.h>

/* A clock this close to its setting is taken to equal it. */
#define SAME_CLOCK 0.03

/* An application's settings above its delivered clock count for this part of their excess. That
 * keeps its runs at them apart, in case the clock was read too low. */
#define EXCESS_WEIGHT 0.1

/* The highest setting that a sweep ran at, and the mean clock that was delivered there. */
typedef struct {
    double setting, delivered;
} TopClock;

static TopClock find_top(const Sweep *sweep)
{
    double setting = 0, sum = 0, n = 0;
    for (guint i = 0; i < sweep->len; i++)
        setting = MAX(setting, g_array_index(sweep, Observation, i).setting);
    for (guint i = 0; i < sweep->len; i++) {
        const Observation *run = &g_array_index(sweep, Observation, i);
        if (run->setting == setting && run->delivered > 0) {
            sum += run->delivered;
            n++;
        }
    }
    return (TopClock){setting, n > 0 ? sum / n : setting};
}

static double clock_at(TopClock top, double setting, double excess_weight)
{
    if (fabs(top.delivered / top.setting - 1) < SAME_CLOCK)
        return setting;
    if (top.delivered > top.setting)
        return setting < top.setting ? setting : setting * top.delivered / top.setting;
    return MIN(setting, top.delivered + excess_weight * (setting - top.delivered));
}

static Sweep *sweep_by_clock(const Sweep *sweep, double excess_weight)
{
    TopClock top = find_top(sweep);
    Sweep *copy = g_array_append_vals(sweep_new(), sweep->data, sweep->len);
    for (guint i = 0; i < copy->len; i++) {
        Observation *run = &g_array_index(copy, Observation, i);
        run->setting = clock_at(top, run->setting, excess_weight);
    }
    return copy;
}

GArray *delivered_forecast(const Sweep *runs, const GPtrArray *others, const GArray *settings,
                           double default_setting)
{
    TopClock top = find_top(runs);
    g_autoptr(GArray) own = sweep_by_clock(runs, EXCESS_WEIGHT);
    g_autoptr(GPtrArray) sweeps = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < others->len; i++)
        g_ptr_array_add(sweeps, sweep_by_clock(others->pdata[i], 0));
    g_autoptr(GArray) clocks = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint i = 0; i < settings->len; i++) {
        double clock = clock_at(top, g_array_index(settings, double, i), EXCESS_WEIGHT);
        g_array_append_val(clocks, clock);
    }

    GArray *forecasts = projection_forecast(SETTING_CLOCK, own, sweeps, clocks,
                                            clock_at(top, default_setting, EXCESS_WEIGHT));
    for (guint i = 0; i < forecasts->len; i++)
        g_array_index(forecasts, Forecast, i).setting = g_array_index(settings, double, i);
    return forecasts;
}
