#include "runs/report/comparison.h"

#include <math.h>
#include <string.h>

#include "base/change.h"
#include "base/error.h"
#include "base/flag.h"
#include "base/stats.h"
#include "runs/report/caveats.h"
#include "runs/report/patterns.h"
#include "runs/store/figures.h"

const char *comparison_label(size_t side)
{
    return side < 26 ? channel_text("%c", (int)('A' + side)) : channel_text("%zu", side + 1);
}

/* Every figure of every run, by row and then by side. */
typedef struct {
    json_t *rows; /* by a key of their own, in order of appearance */
    size_t n_sides, side;
} RowValues;

static void add_value(RowValues *table, const char *group, const char *name, const char *kind,
                      const char *unit, double value)
{
    if (!isfinite(value))
        return;
    g_autofree char *key = g_strjoin("\n", group, name, unit, kind, NULL);
    json_t *row = json_object_get(table->rows, key);
    if (!row) {
        row = json_pack("{ss ss ss* ss s[]}", "group", group, "name", name, "kind", kind, "unit",
                        unit, "sides");
        for (size_t i = 0; i < table->n_sides; i++)
            json_array_append_new(json_object_get(row, "sides"), json_array());
        json_object_set_new(table->rows, key, row);
    }
    json_array_append_new(json_array_get(json_object_get(row, "sides"), table->side),
                          json_real(value));
}

/* Everything is the job's, except where its name says "node". */
static void add_totals(RowValues *table, const json_t *run)
{
    const json_t *bill = json_object_get(run, "bill");
    RunFigures figures = figures_read(run);
    add_value(table, "total", "energy", NULL, "J", figures.total.job.value_j);
    add_value(table, "total", "time", NULL, "s", figures.time_s);
    add_value(table, "total", "power", NULL, "W", figures_job_power_w(&figures));
    add_value(table, "total", "CPU time", NULL, "s", figures.cpu_s);
    add_value(table, "total", "EDP", NULL, "J·s", figures_edp_j_s(&figures));
    add_value(table, "total", "cost", NULL, json_get_string(bill, "currency", ""),
              json_get_optional(bill, "cost"));
    add_value(table, "total", "carbon", NULL, "g", json_get_optional(bill, "carbon_g"));
    add_value(table, "total", "node power", NULL, "W", figures_node_power_w(&figures));
}

static void add_components(RowValues *table, const json_t *run)
{
    RunFigures figures = figures_read(run);
    for (Component component = 0; component < N_COMPONENTS; component++)
        add_value(table, "component", COMPONENT_NAMES[component], NULL, "J",
                  figures.components[component].job.value_j);
}

static void add_list(RowValues *table, const char *group, const json_t *list)
{
    size_t i = 0;
    const json_t *item = NULL;
    json_array_foreach (list, i, item) {
        const char *name = json_get_string(item, "name", "");
        const char *kind = json_get_string(item, "kind", NULL);
        add_value(table, group, name, kind, "J", json_get_optional(item, "energy_j"));
        add_value(table, group, name, kind, "s", json_get_optional(item, "time_s"));
    }
}

static void add_regions(RowValues *table, const json_t *run)
{
    add_list(table, "region", json_object_get(run, "regions"));
}

static void add_intervals(RowValues *table, const json_t *run)
{
    json_t *intervals = json_object_get(json_object_get(run, "profile"), "intervals");
    const char *name = NULL;
    const json_t *interval = NULL;
    json_object_foreach (json_object_size(intervals) > 1 ? intervals : NULL, name, interval) {
        double energy_j = json_get_optional(interval, "energy_j");
        add_value(table, "interval", name, NULL, "J", energy_j);
        add_value(table, "interval", name, NULL, "W",
                  energy_j / json_get_optional(interval, "time_s"));
    }
}

static void add_phases(RowValues *table, const json_t *run)
{
    add_list(table, "phase", json_object_get(run, "phases"));
}

static void (*const GROUPS[])(RowValues *, const json_t *) = {
    add_totals, add_components, add_intervals, add_regions, add_phases};

static double *numbers_of(const json_t *array)
{
    double *numbers = g_new(double, json_array_size(array));
    for (size_t i = 0; i < json_array_size(array); i++)
        numbers[i] = json_number_value(json_array_get(array, i));
    return numbers;
}

static json_t *interval(double low, double high)
{
    return isfinite(low + high) ? json_pack("[ff]", low, high) : NULL;
}

/* `baseline` is NULL for the first side itself. */
static json_t *describe_side(const json_t *values, const json_t *baseline, size_t n_tests)
{
    size_t n = json_array_size(values);
    if (n == 0)
        return json_null();
    g_autofree double *numbers = numbers_of(values), *before = numbers_of(baseline);
    MeanInterval mean = stats_mean_interval(numbers, n);
    json_t *cell =
        json_pack("{sf so*}", "mean", mean.mean, "ci95",
                  n > 1 ? interval(mean.mean - mean.margin, mean.mean + mean.margin) : NULL);
    if (json_array_size(baseline) > 0) {
        Change change = change_between(before, json_array_size(baseline), numbers, n, n_tests);
        json_object_set_new(cell, "change_percent", json_real(100 * change.change));
        json_object_set_new(cell, "change_range_percent",
                            interval(100 * change.low, 100 * change.high));
        json_object_set_new(cell, "verdict", json_string(VERDICT_NAMES[change.verdict]));
    }
    return cell;
}

static json_t *make_rows(const json_t *sides)
{
    g_autoptr(json_t) gathered = json_object();
    RowValues table = {gathered, json_array_size(sides)};
    json_t *rows = json_array();
    for (size_t group = 0; group < G_N_ELEMENTS(GROUPS); group++) {
        for (table.side = 0; table.side < table.n_sides; table.side++) {
            const json_t *runs = json_object_get(json_array_get(sides, table.side), "runs");
            for (size_t i = 0; i < json_array_size(runs); i++)
                GROUPS[group](&table, json_array_get(runs, i));
        }
        /* Among many regions, some would stand out by chance. The totals all move together. */
        size_t n_tests = MAX(table.n_sides - 1, 1) * (group ? json_object_size(gathered) : 1);
        const char *key = NULL;
        json_t *row = NULL;
        json_object_foreach (gathered, key, row) {
            const json_t *values = json_object_get(row, "sides");
            json_t *cells = json_array();
            for (size_t side = 0; side < table.n_sides; side++)
                json_array_append_new(cells, describe_side(json_array_get(values, side),
                                                           side ? json_array_get(values, 0) : NULL,
                                                           n_tests));
            json_object_set_new(row, "sides", cells);
            json_array_append(rows, row);
        }
        json_object_clear(gathered);
    }
    return rows;
}

/* One side's cell in a row of the totals, or NULL. */
static const json_t *cell_at(const json_t *rows, const char *name, size_t side)
{
    size_t i = 0;
    const json_t *row = NULL;
    json_array_foreach (rows, i, row) {
        if (strcmp(json_get_string(row, "group", ""), "total") == 0 &&
            strcmp(json_get_string(row, "name", ""), name) == 0)
            return json_array_get(json_object_get(row, "sides"), side);
    }
    return NULL;
}

static gboolean has_verdict(const json_t *cell, Verdict verdict)
{
    return strcmp(json_get_string(cell, "verdict", ""), VERDICT_NAMES[verdict]) == 0;
}

static char *say_verdict(const json_t *rows, size_t side)
{
    const json_t *energy = cell_at(rows, "energy", side), *time = cell_at(rows, "time", side);
    const json_t *range = json_object_get(energy, "change_range_percent");
    double percent = json_get_number(energy, "change_percent");
    double time_percent = json_get_number(time, "change_percent");
    g_autofree char *bounds = !range ? g_strdup("")
                                     : g_strdup_printf(" (%+.1f%% to %+.1f%%)",
                                                       json_number_value(json_array_get(range, 0)),
                                                       json_number_value(json_array_get(range, 1)));
    const char *label = comparison_label(side);

    GString *text = g_string_new(NULL);
    if (!json_object_get(energy, "change_percent"))
        g_string_printf(text, "A used no energy, so %s cannot be set against it.", label);
    else if (has_verdict(energy, VERDICT_UNKNOWN))
        g_string_printf(text,
                        "%s's energy is %+.1f%% against A's, but one run a side cannot tell that "
                        "from noise; repeat them.",
                        label, percent);
    else if (has_verdict(energy, VERDICT_SAME))
        g_string_printf(text,
                        "No difference in energy between %s and A stands out from the noise%s.",
                        label, bounds);
    else
        g_string_printf(text, "%s uses %.1f%% %s energy than A%s.", label, fabs(percent),
                        percent < 0 ? "less" : "more", bounds);
    if (has_verdict(time, VERDICT_LESS) || has_verdict(time, VERDICT_MORE))
        g_string_append_printf(text, " It takes %.1f%% %s time.", fabs(time_percent),
                               time_percent < 0 ? "less" : "more");
    return g_string_free(text, FALSE);
}

json_t *comparison_new(const json_t *sides)
{
    json_t *rows = make_rows(sides), *described = json_array();
    for (size_t i = 0; i < json_array_size(sides); i++) {
        const json_t *side = json_array_get(sides, i), *runs = json_object_get(side, "runs");
        json_t *ids = json_array();
        for (size_t j = 0; j < json_array_size(runs); j++)
            json_array_append(ids, json_object_get(json_array_get(runs, j), "id"));
        const json_t *energy = cell_at(rows, "energy", i);
        g_autofree char *sentence = i ? say_verdict(rows, i) : NULL;
        json_array_append_new(
            described, json_pack("{ss sO? so sO* sO* ss*}", "label", comparison_label(i), "name",
                                 json_object_get(side, "name"), "runs", ids, "verdict",
                                 json_object_get(energy, "verdict"), "change_percent",
                                 json_object_get(energy, "change_percent"), "sentence", sentence));
        const json_t *first = json_object_get(json_array_get(sides, 0), "runs");
        json_object_set_new(json_array_get(described, i), "intervals", patterns_intervals(runs));
        json_object_set_new(json_array_get(described, i), "pattern",
                            i ? patterns_compare(first, runs, comparison_label(i)) : NULL);
    }
    return json_pack("{si so so so}", "format", 1, "sides", described, "rows", rows, "flags",
                     caveats_find(sides));
}

gboolean comparison_check_fair(const json_t *comparison, GError **error)
{
    const json_t *unfair =
        flag_with_effect(json_object_get(comparison, "flags"), EFFECT_UNFAIR_COMPARISON);
    return !unfair ||
           error_input(error, "--fail-above cannot judge these runs: %s", flag_message(unfair));
}

gboolean comparison_check_limit(const json_t *comparison, double limit_percent, GError **error)
{
    for (size_t side = 1; side < json_array_size(json_object_get(comparison, "sides")); side++) {
        const json_t *energy = cell_at(json_object_get(comparison, "rows"), "energy", side);
        double percent = json_get_number(energy, "change_percent");
        if (percent > limit_percent && !has_verdict(energy, VERDICT_SAME))
            return error_failed(error, "%s uses %.1f%% more energy than A, and the limit is %g%%",
                                comparison_label(side), percent, limit_percent);
    }
    return TRUE;
}
