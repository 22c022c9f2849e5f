/* The sections of a simulation's report. Their times count from the first job's arrival. */
#include <math.h>

#include "plan/sim/results.h"
#include "runs/report/page.h"

#define POWER_STEPS 600
#define MOST_DRAWN 4000 /* stretches in a schedule chart */

/* The mean and the peak in equal steps, and the budget's highest in each. */
static json_t *power_of(const Case *one)
{
    const SimResult *outcome = &one->outcome;
    const Budget *budget = &one->setup.scenario.site.budget;
    const PowerStep *power = (PowerStep *)outcome->power->data;
    double step_s = (outcome->last_s - outcome->first_s) / POWER_STEPS;
    json_t *means = json_array(), *peaks = json_array(), *budgets = json_array();
    for (guint step = 0, at = 0; step < POWER_STEPS; step++) {
        double from_s = outcome->first_s + step * step_s, to_s = from_s + step_s;
        double energy_j = 0, peak_w = 0, budget_w = budget_at_w(budget, from_s);
        for (; at < outcome->power->len && power[at].from_s < outcome->last_s; at++) {
            double end_s = at + 1 < outcome->power->len ? power[at + 1].from_s : outcome->last_s;
            energy_j += power[at].power_w * (MIN(end_s, to_s) - MAX(power[at].from_s, from_s));
            peak_w = MAX(peak_w, power[at].power_w);
            budget_w = MAX(budget_w, budget_at_w(budget, MAX(power[at].from_s, from_s)));
            if (end_s > to_s)
                break;
        }
        json_array_append_new(means, json_real(round(energy_j / step_s)));
        json_array_append_new(peaks, json_real(round(peak_w)));
        json_array_append_new(budgets, json_real(round(budget_w)));
    }
    return json_pack("{sf so so so}", "step_s", step_s, "mean_w", means, "peak_w", peaks,
                     "budget_w", budgets);
}

/* A long log shows a window from its middle, with every stretch that reaches into it. */
static json_t *schedule_of(const SimResult *outcome, const JobLog *log)
{
    const JobSegment *stretches = (JobSegment *)outcome->stretches->data;
    guint n = outcome->stretches->len, first = n > MOST_DRAWN ? (n - MOST_DRAWN) / 2 : 0;
    double from_s = first ? stretches[first - 1].end_s : outcome->first_s;
    double to_s = stretches[MIN(n, first + MOST_DRAWN) - 1].end_s;
    json_t *rows = json_array();
    for (guint i = first; i < n; i++) {
        const JobSegment *stretch = &stretches[i];
        if (stretch->start_s < to_s)
            json_array_append_new(
                rows, json_pack("[offif]",
                                json_text(g_array_index(log->jobs, LoggedJob, stretch->job).id),
                                stretch->start_s - outcome->first_s,
                                stretch->end_s - outcome->first_s, stretch->nodes, stretch->cap_w));
    }
    return json_pack("{sf sf sb so}", "from_s", from_s - outcome->first_s, "to_s",
                     to_s - outcome->first_s, "is_whole", n <= MOST_DRAWN, "stretches", rows);
}

static int by_value(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* The wait at each percentile, from 0 to 100. */
static json_t *percentiles_of(GArray *waits_s)
{
    g_array_sort(waits_s, by_value);
    json_t *percentiles = json_array();
    for (size_t percent = 0; percent <= 100 && waits_s->len > 0; percent++)
        json_array_append_new(
            percentiles,
            json_real(g_array_index(waits_s, double, percent *(waits_s->len - 1) / 100)));
    return percentiles;
}

json_t *results_page(const GArray *cases, json_t *results, const JobLog *log, const char *title)
{
    json_t *page = page_new(title), *waits = json_array();
    guint n_charted = MIN(cases->len, RESULTS_MOST_CHARTED);
    page_add(page, "scenarios", json_pack("{sO si}", "results", results, "n_charted", n_charted));
    for (guint i = 0; i < n_charted; i++)
        json_array_append_new(
            waits, json_pack("{sO so}", "name", json_object_get(json_array_get(results, i), "name"),
                             "percentiles_s",
                             percentiles_of(g_array_index(cases, Case, i).outcome.waits_s)));
    page_add(page, "waits", json_pack("{so}", "cases", waits));
    for (guint i = 0; i < n_charted; i++) {
        const Case *one = &g_array_index(cases, Case, i);
        if (one->outcome.stretches->len > 0)
            page_add(page, "schedule",
                     json_pack("{sO si so so}", "name",
                               json_object_get(json_array_get(results, i), "name"), "nodes",
                               one->setup.scenario.site.nodes, "power", power_of(one), "schedule",
                               schedule_of(&one->outcome, log)));
    }
    return page;
}
