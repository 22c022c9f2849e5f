#include "profile/merge.h"

#include <math.h>
#include <string.h>

/* Figures are added with this weight. A weight of 1 means nodes, which run side by side. */
static void add_members(json_t *sum, const json_t *term, double weight);

static json_t *added(const char *key, json_t *sum, json_t *term, double weight)
{
    const char *const labels[] = {"line", "threads", "rank", NULL};
    const char *const side_by_side[] = {"time_s", "imbalance", NULL};
    if (json_is_object(term)) {
        json_t *object = json_is_object(sum) ? json_incref(sum) : json_object();
        add_members(object, term, weight);
        return object;
    }
    if (json_is_array(term)) {
        json_t *array = json_array();
        for (size_t i = 0; i < json_array_size(term); i++)
            json_array_append_new(
                array, added(key, json_array_get(sum, i), json_array_get(term, i), weight));
        return array;
    }
    /* Text is taken from any part that has it. So a row is "split" by time if any part's is. */
    if (!json_is_number(term))
        return json_incref(sum ? sum : term);
    double before = json_number_value(sum), value = json_number_value(term);
    if (g_strv_contains(labels, key) || (weight == 1 && g_strv_contains(side_by_side, key)))
        return json_incref(sum && before >= value ? sum : term);
    return json_real(before + weight * value);
}

static void add_members(json_t *sum, const json_t *term, double weight)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)term, key, value)
        json_object_set_new(sum, key, added(key, json_object_get(sum, key), value, weight));
}

/* Adds rows to those of the same identity in an object. */
static void add_rows(json_t *by_identity, const json_t *rows, double weight)
{
    size_t i;
    json_t *row;
    json_array_foreach (rows, i, row) {
        g_autofree char *key =
            g_strdup_printf("%.0f %d %s %s", json_get_number(row, "rank"),
                            json_is_true(json_object_get(row, "stage")),
                            json_get_string(row, "kind", ""), json_get_string(row, "name", ""));
        json_t *sum = added("", json_object_get(by_identity, key), row, weight);
        /* A job step is one, however many nodes it spans. */
        if (strcmp(json_get_string(row, "kind", ""), "step") == 0)
            json_object_set(sum, "calls", json_object_get(row, "calls"));
        json_object_set_new(by_identity, key, sum);
    }
}

static int by_rank_then_falling_energy(gconstpointer left, gconstpointer right)
{
    const json_t *a = *(json_t **)left, *b = *(json_t **)right;
    double difference = json_get_number(a, "rank") - json_get_number(b, "rank");
    if (difference == 0)
        difference = json_get_number(b, "energy_j") - json_get_number(a, "energy_j");
    return (difference > 0) - (difference < 0);
}

static json_t *sorted_rows(json_t *by_identity)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    const char *key;
    json_t *row;
    json_object_foreach (by_identity, key, row) {
        double calls = json_get_number(row, "calls");
        if (json_object_get(row, "calls") && fabs(calls - round(calls)) < 1e-6)
            json_object_set_new(row, "calls", json_integer(llround(calls)));
        g_ptr_array_add(rows, row);
    }
    g_ptr_array_sort(rows, by_rank_then_falling_energy);
    json_t *array = json_array();
    for (guint i = 0; i < rows->len; i++)
        json_array_append(array, rows->pdata[i]);
    return array;
}

static void merge(json_t *summary, const RegionTotals *totals, const json_t *parts, double weight)
{
    g_autoptr(json_t) regions = json_object(), ranks = json_object(), intervals = json_object();
    json_t *timeline = NULL;
    double units = 0;
    size_t i;
    json_t *part;
    json_array_foreach (parts, i, part) {
        const json_t *profile = json_object_get(part, "profile");
        add_rows(regions, json_object_get(part, "regions"), weight);
        add_rows(ranks, json_object_get(profile, "ranks"), weight);
        add_members(intervals, json_object_get(profile, "intervals"), weight);
        timeline = timeline ? timeline : json_object_get(profile, "timeline");
        units += weight * json_get_number(json_object_get(part, "work"), "units");
    }

    json_object_set_new(summary, "regions", sorted_rows(regions));
    if (json_object_size(regions))
        json_object_set_new(summary, "profile",
                            json_pack("{so sO so sO*}", "findings",
                                      findings_of(json_object_get(summary, "regions"), totals),
                                      "intervals", intervals, "ranks", sorted_rows(ranks),
                                      "timeline", timeline));
    if (units > 0)
        json_object_set_new(summary, "work",
                            json_pack("{sf sf sf}", "units", units, "energy_per_unit_j",
                                      totals->job_energy_j / units, "time_per_unit_s",
                                      totals->time_s / units));
}

void regions_merge_nodes(json_t *summary, const RegionTotals *totals, const json_t *records)
{
    merge(summary, totals, records, 1);
}

void regions_merge_runs(json_t *summary, const RegionTotals *totals, const json_t *runs)
{
    merge(summary, totals, runs, 1.0 / MAX(json_array_size(runs), 1));
}
