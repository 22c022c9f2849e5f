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
                               GString *reason)
{
    double a[STEPS] = {0}, b[STEPS] = {0};
    double spread_a = shape_of(first, a), spread_b = shape_of(runs, b);
    if (!isfinite(spread_a + spread_b))
        return ALIKE;
    if (MIN(spread_a, spread_b) < STEADY) {
        gboolean both = MAX(spread_a, spread_b) < 2 * STEADY;
        g_string_append(reason, both ? "both draw steady power" : "only one draws steady power");
        return both ? ALIKE : UNLIKE;
    }
    double correlation = 0;
    for (int step = 0; step < STEPS; step++)
        correlation += a[step] * b[step] / (STEPS * spread_a * spread_b);
    json_object_set_new(pattern, "correlation", json_real(correlation));
    g_string_append_printf(reason, "from start to end, their power correlates at %.2f",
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

static double part_in(const json_t *intervals, const char *name, double sum_j)
{
    return json_get_number(json_object_get(intervals, name), "energy_j") / sum_j;
}

/* Names the interval whose part of the energy differs most between the two sides. */
static void say_largest_difference(json_t *a, json_t *b, GString *reason)
{
    g_autoptr(json_t) either = json_copy(a);
    json_object_update_missing(either, b);
    const char *name = NULL, *largest = "";
    const json_t *unused = NULL;
    double a_part = 0, b_part = 0;
    json_object_foreach (either, name, unused) {
        double in_a = part_in(a, name, total_j(a)), in_b = part_in(b, name, total_j(b));
        if (fabs(in_a - in_b) > fabs(a_part - b_part)) {
            largest = name;
            a_part = in_a;
            b_part = in_b;
        }
    }
    g_string_printf(reason, "the interval '%s' takes %.0f%% of its energy, and %.0f%% of A's",
                    largest, 100 * b_part, 100 * a_part);
}

static Likeness compare_intervals(const json_t *first, const json_t *runs, json_t *pattern,
                                  GString *reason)
{
    g_autoptr(json_t) a = patterns_intervals(first), b = patterns_intervals(runs);
    double a_j = total_j(a), b_j = total_j(b), overlap = 0;
    if (!(a_j > 0 && b_j > 0))
        return ALIKE;
    const char *name = NULL;
    const json_t *figures = NULL;
    json_object_foreach (a, name, figures)
        overlap += MIN(part_in(a, name, a_j), part_in(b, name, b_j));
    json_object_set_new(pattern, "interval_overlap", json_real(overlap));
    Likeness likeness = grade(overlap, 0.7, 0.9);
    if (likeness == ALIKE)
        g_string_printf(reason, "their energy goes to the same intervals");
    else
        say_largest_difference(a, b, reason);
    return likeness;
}

json_t *patterns_compare(const json_t *first, const json_t *runs, const char *label)
{
    static const char *const VERDICTS[] = {"unlike", "partly-alike", "alike"};
    static const char *const WORDS[] = {"unlike", "partly like", "much like"};
    g_autoptr(json_t) pattern = json_object();
    g_autoptr(GString) reasons = g_string_new(""), of_intervals = g_string_new("");
    Likeness in_time = compare_shapes(first, runs, pattern, reasons);
    Likeness by_interval = compare_intervals(first, runs, pattern, of_intervals);
    Likeness likeness = MIN(in_time, by_interval);

    /* Only what led to the verdict is given as its reason. */
    if (in_time != likeness)
        g_string_truncate(reasons, 0);
    if (by_interval == likeness && of_intervals->len > 0)
        g_string_append_printf(reasons, "%s%s", reasons->len ? ", and " : "", of_intervals->str);
    if (reasons->len == 0)
        return NULL;
    json_object_set_new(pattern, "verdict", json_string(VERDICTS[likeness]));
    json_object_set_new(
        pattern, "sentence",
        json_sprintf("%s's power pattern is %s A's: %s.", label, WORDS[likeness], reasons->str));
    return g_steal_pointer(&pattern);
}
