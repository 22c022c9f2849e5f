#include "runs/report/patterns.h"

#include <math.h>

#include "profile/merge.h"
#include "runs/store/figures.h"

/* Power that varies by less than this part of its mean has no shape but noise. */
#define STEADY 0.03

enum {
    STEPS = 24,
    FEWEST_STEPS = 6,
};

typedef enum {
    UNLIKE,
    PARTLY_ALIKE,
    ALIKE,
} Likeness;

json_t *patterns_intervals(const json_t *runs)
{
    g_autoptr(json_t) mean = json_object();
    regions_merge_runs(mean, &(RegionTotals){0}, runs);
    json_t *intervals = json_object_get(json_object_get(mean, "profile"), "intervals");
    return json_object_size(intervals) > 1 ? json_incref(intervals) : NULL;
}

/* Sets `shape` to the runs' power relative to their mean, minus one, in STEPS equal parts of
 * each run. Returns its root mean square, or NAN if a run is too short. */
static double shape_of(const json_t *runs, double shape[STEPS])
{
    double sum = 0, squares = 0;
    size_t i = 0;
    const json_t *run = NULL;
    json_array_foreach (runs, i, run) {
        RunFigures figures = figures_read(run);
        size_t n = (size_t)figures.profile_length;
        if (n < FEWEST_STEPS)
            return NAN;
        for (size_t fine = 0; fine < n * STEPS; fine++) {
            double power_w = figures.node_profile_w[fine / STEPS] / (double)n;
            shape[fine / n] += power_w;
            sum += power_w;
        }
    }
    for (int step = 0; step < STEPS; step++) {
        shape[step] = shape[step] * STEPS / sum - 1;
        squares += shape[step] * shape[step];
    }
    return sqrt(squares / STEPS);
}

static Likeness grade(double value, double partly, double alike)
{
    return value >= alike ? ALIKE : value >= partly ? PARTLY_ALIKE : UNLIKE;
}

/* These two add a figure and a reason, and return ALIKE where they cannot tell. */

static Likeness compare_shapes(const json_t *first, const json_t *runs, json_t *pattern,
                               GString *reasons)
{
    double a[STEPS] = {0}, b[STEPS] = {0};
    double spread_a = shape_of(first, a), spread_b = shape_of(runs, b);
    if (!isfinite(spread_a + spread_b))
        return ALIKE;
    if (MIN(spread_a, spread_b) < STEADY) {
        gboolean both = MAX(spread_a, spread_b) < 2 * STEADY;
        g_string_append(reasons, both ? "both draw steady power" : "only one draws steady power");
        return both ? ALIKE : UNLIKE;
    }
    double correlation = 0;
    for (int step = 0; step < STEPS; step++)
        correlation += a[step] * b[step] / (STEPS * spread_a * spread_b);
    json_object_set_new(pattern, "correlation", json_real(correlation));
    g_string_append_printf(reasons, "from start to end, their power correlates at %.2f",
                           correlation);
    return grade(correlation, 0.4, 0.8);
}

static double total_j(json_t *intervals)
{
    double sum_j = 0;
    const char *name = NULL;
    const json_t *figures = NULL;
    json_object_foreach (intervals, name, figures)
        sum_j += json_get_number(figures, "energy_j");
    return sum_j;
}

static Likeness compare_intervals(const json_t *first, const json_t *runs, json_t *pattern,
                                  GString *reasons)
{
    g_autoptr(json_t) a = patterns_intervals(first), b = patterns_intervals(runs);
    double a_j = total_j(a), b_j = total_j(b), overlap = 0;
    if (!(a_j > 0 && b_j > 0))
        return ALIKE;
    const char *name = NULL;
    const json_t *figures = NULL;
    json_object_foreach (a, name, figures)
        overlap += MIN(json_get_number(figures, "energy_j") / a_j,
                       json_get_number(json_object_get(b, name), "energy_j") / b_j);
    json_object_set_new(pattern, "interval_overlap", json_real(overlap));
    g_string_append_printf(reasons, "%s%.0f%% of their energy falls in the same intervals",
                           reasons->len ? ", and " : "", 100 * overlap);
    return grade(overlap, 0.7, 0.9);
}

json_t *patterns_compare(const json_t *first, const json_t *runs, const char *label)
{
    static const char *const VERDICTS[] = {"unlike", "partly-alike", "alike"};
    static const char *const WORDS[] = {"unlike", "partly like", "much like"};
    g_autoptr(json_t) pattern = json_object();
    g_autoptr(GString) reasons = g_string_new("");
    Likeness in_time = compare_shapes(first, runs, pattern, reasons);
    Likeness by_interval = compare_intervals(first, runs, pattern, reasons);
    Likeness likeness = MIN(in_time, by_interval);
    if (reasons->len == 0)
        return NULL;
    json_object_set_new(pattern, "verdict", json_string(VERDICTS[likeness]));
    json_object_set_new(
        pattern, "sentence",
        json_sprintf("%s's power pattern is %s A's: %s.", label, WORDS[likeness], reasons->str));
    return g_steal_pointer(&pattern);
}
