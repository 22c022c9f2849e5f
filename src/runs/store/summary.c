#include "runs/store/summary.h"

#include <math.h>
#include <string.h>

#include "base/flag.h"
#include "base/stats.h"
#include "base/text.h"
#include "profile/merge.h"
#include "runs/store/coverage.h"
#include "runs/store/record.h"
#include "runs/store/workload.h"

/* A measured figure is given a range only where that is wider than this part of it. */
#define NOTABLE_DOUBT 0.01

/* Beyond this many of a kind, flags are counted and not listed. */
#define FLAGS_PER_CODE 8

/* What all nodes of a run say alike. */
static const char *const COMMON_KEYS[] = {
    "tag",    "job_id",   "node_type",   "repeat",   "params",  "settings",
    "policy", "workload", "environment", "array_id", "attempt", "uid",
    "user",   "account",  "partition",   "state",    "budget"};

typedef struct {
    Total total;
    double job_j;
    const char *basis;
    json_t *sources;
} Sum;

static const char *combine_bases(const char *a, const char *b)
{
    return !a || strcmp(a, b) == 0 ? b : "mixed";
}

static void sum_add(Sum *sum, const json_t *component)
{
    Total total = record_get_total(component);
    total_add(&sum->total, &total, 1);
    sum->job_j += json_get_number(component, "job_energy_j");
    sum->basis = combine_bases(sum->basis, json_get_string(component, "basis", "estimated"));
    g_auto(GStrv) sources = g_strsplit(json_get_string(component, "source", ""), "+", -1);
    for (char **source = sources; *source; source++)
        json_object_set(sum->sources, *source, json_true());
}

static void put_sum(json_t *object, const Sum *sum)
{
    const Total *total = &sum->total;
    record_put_total(object, total);
    json_object_set_new(object, "job_energy_j", json_real(round(sum->job_j * 1e6) / 1e6));
    json_object_set_new(object, "basis", json_string(sum->basis ? sum->basis : "estimated"));
    if (g_strcmp0(sum->basis, "measured") == 0 &&
        total->high_uj - total->low_uj <= NOTABLE_DOUBT * total->energy_uj)
        json_object_del(object, "range_j");
}

/* `parts` are records or summaries, whose energy is added up and scaled. */
static void merge_energy(json_t *summary, const json_t *parts, double scale)
{
    json_t *components = json_object();
    Sum all = {0};
    size_t i = 0;
    const json_t *part = NULL;
    for (Component component = 0; component < N_COMPONENTS; component++) {
        g_autoptr(json_t) sources = json_object();
        Sum sum = {.sources = sources}, scaled = {0};
        json_array_foreach (parts, i, part) {
            const json_t *entry =
                json_object_get(json_object_get(part, "components"), COMPONENT_NAMES[component]);
            if (entry)
                sum_add(&sum, entry);
        }
        if (!sum.basis)
            continue;
        scaled = (Sum){.job_j = scale * sum.job_j, .basis = sum.basis};
        total_add(&scaled.total, &sum.total, scale);

        json_t *entry = json_object();
        put_sum(entry, &scaled);
        json_object_set_new(entry, "source", json_join_keys(sources, "+"));
        json_object_set_new(components, COMPONENT_NAMES[component], entry);
        all.total.energy_uj += round(scaled.total.energy_uj);
        all.job_j += json_get_number(entry, "job_energy_j");
        all.basis = combine_bases(all.basis, sum.basis);
    }
    /* A node's range can be narrower than the sum of its components', so it is taken as it is. */
    json_array_foreach (parts, i, part) {
        Total total = record_get_total(part);
        all.total.low_uj += scale * total.low_uj;
        all.total.high_uj += scale * total.high_uj;
    }
    all.total.low_uj = MIN(all.total.low_uj, all.total.energy_uj);
    all.total.high_uj = MAX(all.total.high_uj, all.total.energy_uj);
    put_sum(summary, &all);
    json_object_set_new(summary, "components", components);
}

static void add_derived(json_t *summary, double peak_w)
{
    double time_s = json_get_number(summary, "time_s");
    double mean_w = time_s > 0 ? json_get_number(summary, "energy_j") / time_s : 0;
    json_object_set_new(summary, "mean_power_w", json_real(mean_w));
    json_object_set_new(summary, "peak_power_w", json_real(MAX(peak_w, mean_w)));
    json_object_set_new(summary, "edp_j_s",
                        json_real(json_get_number(summary, "job_energy_j") * time_s));
}

/* Each node's start on one time line. The nodes of a launch start together, whatever their clocks
 * say, so each begins at zero; only the later parts of one node are placed by its own clock. */
static double *place_in_time(const json_t *records, json_t *nodes, double *time_s)
{
    double *starts_s = g_new0(double, json_array_size(records));
    g_autoptr(json_t) first_starts = json_object();
    size_t i = 0;
    const json_t *record = NULL;
    json_array_foreach (records, i, record) {
        const char *node = json_get_string(record, "node", "");
        double start_s = json_get_number(record, "start_unix_us") / 1e6;
        if (!json_object_get(first_starts, node)) {
            json_object_set_new(first_starts, node, json_real(start_s));
            json_array_append_new(nodes, json_string(node));
        }
        starts_s[i] = MAX(0, start_s - json_get_number(first_starts, node));
        *time_s = MAX(*time_s, starts_s[i] + json_get_number(record, "time_s"));
    }
    return starts_s;
}

/* Sets "profile_w", and returns the peak. Nodes need not peak at once, so theirs are not added. */
static double merge_power(json_t *summary, const json_t *records, const double *starts_s)
{
    double time_s = json_get_number(summary, "time_s"), peak_w = 0;
    size_t length = 1, i = 0;
    const json_t *record = NULL;
    json_array_foreach (records, i, record) {
        length = MAX(length, json_array_size(json_object_get(record, "profile_w")));
        peak_w = MAX(peak_w, json_get_number(record, "peak_power_w"));
    }

    json_t *profile = json_array();
    for (size_t step = 0; step < MIN(length, PROFILE_LENGTH); step++) {
        double at_s = time_s * ((double)step + 0.5) / (double)MIN(length, PROFILE_LENGTH);
        double power_w = 0;
        json_array_foreach (records, i, record) {
            const json_t *own = json_object_get(record, "profile_w");
            double along = (at_s - starts_s[i]) / json_get_number(record, "time_s");
            if (along >= 0 && along < 1)
                power_w += json_number_value(
                    json_array_get(own, (size_t)(along * (double)json_array_size(own))));
        }
        json_array_append_new(profile, json_real(round(power_w * 100) / 100));
        if (json_array_size(records) > 1)
            peak_w = MAX(peak_w, power_w);
    }
    json_object_set_new(summary, "profile_w", profile);
    return peak_w;
}

/* `name_key` says which member of a part names it in front of its messages, if there are several.
 */
static json_t *merge_flags(const json_t *parts, const char *name_key)
{
    json_t *flags = json_array();
    g_autoptr(json_t) counts = json_object();
    g_autoptr(json_t) seen = json_object();
    size_t i = 0, j = 0;
    const json_t *part = NULL, *flag = NULL;
    json_array_foreach (parts, i, part) {
        const char *name = json_array_size(parts) > 1 ? json_get_string(part, name_key, "") : NULL;
        json_array_foreach (json_object_get(part, "flags"), j, flag) {
            const char *code = json_get_string(flag, "code", "");
            const char *message = flag_message(flag);
            if (json_object_get(seen, message))
                continue;
            json_object_set(seen, message, json_true());
            double count = json_get_number(counts, code) + 1;
            json_object_set_new(counts, code, json_real(count));
            if (count <= FLAGS_PER_CODE)
                flag_add_like(flags, flag, "%s%s%s", name ? name : "", name ? ": " : "", message);
        }
    }
    const char *code = NULL;
    const json_t *count = NULL;
    json_object_foreach (counts, code, count) {
        if (json_number_value(count) > FLAGS_PER_CODE)
            flag_add(flags, FLAG_UNKNOWN, "and %.0f more like these",
                     json_number_value(count) - FLAGS_PER_CODE);
    }
    return flags;
}

/* The first failure, else success, unless some node does not know. */
static json_t *merge_exit_status(const json_t *records)
{
    json_t *status = json_integer(0);
    for (size_t i = 0; i < json_array_size(records) && json_integer_value(status) == 0; i++) {
        json_t *own = json_object_get(json_array_get(records, i), "exit_status");
        if (!json_is_integer(own) || json_integer_value(own) != 0) {
            json_decref(status);
            status = own ? json_incref(own) : json_null();
        }
    }
    return status;
}

static json_t *format_start(const json_t *record)
{
    g_autoptr(GDateTime) start =
        g_date_time_new_from_unix_utc((gint64)(json_get_number(record, "start_unix_us") / 1e6));
    g_autofree char *text = start ? g_date_time_format(start, "%Y-%m-%dT%H:%M:%SZ") : NULL;
    return json_string(text);
}

json_t *summary_merge(const json_t *records)
{
    const json_t *first = json_array_get(records, 0);
    json_t *nodes = json_array();
    double time_s = 0, cpu_s = 0;
    g_autofree double *starts_s = place_in_time(records, nodes, &time_s);
    json_t *summary = json_pack(
        "{si ss sO? so so so* sf}", "format", RUN_FORMAT, "id", json_get_string(first, "id", ""),
        "command", json_object_get(first, "command"), "exit_status", merge_exit_status(records),
        "nodes", nodes, "started", format_start(first), "time_s", time_s);
    merge_energy(summary, records, 1);
    add_derived(summary, merge_power(summary, records, starts_s));

    for (size_t i = 0; i < json_array_size(records); i++)
        cpu_s += json_get_number(json_array_get(records, i), "cpu_s");
    if (json_object_get(first, "cpu_s"))
        json_object_set_new(summary, "cpu_s", json_real(cpu_s));
    for (size_t i = 0; i < G_N_ELEMENTS(COMMON_KEYS); i++) {
        if (json_object_get(first, COMMON_KEYS[i]))
            json_object_set(summary, COMMON_KEYS[i], json_object_get(first, COMMON_KEYS[i]));
    }

    json_t *flags = merge_flags(records, "node");
    coverage_flag(records, flags);
    json_object_set_new(summary, "complete", json_boolean(!flag_is_set(flags, FLAG_INCOMPLETE)));
    json_object_set_new(summary, "flags", flags);
    workload_merge(summary, records, 1);
    regions_merge_nodes(summary, records);
    return summary;
}

static MeanInterval mean_of(const json_t *runs, const char *key)
{
    size_t n = json_array_size(runs);
    g_autofree double *values = g_new(double, n);
    for (size_t i = 0; i < n; i++)
        values[i] = json_get_number(json_array_get(runs, i), key);
    return stats_mean_interval(values, n);
}

json_t *summary_mean(json_t *runs)
{
    size_t n = json_array_size(runs);
    json_t *mean = json_copy(json_array_get(runs, n - 1));
    json_object_del(mean, "repeat");
    json_object_del(mean, "range_j");
    merge_energy(mean, runs, 1.0 / (double)n);
    json_object_set_new(mean, "time_s", json_real(mean_of(runs, "time_s").mean));
    json_object_set_new(mean, "cpu_s", json_real(mean_of(runs, "cpu_s").mean));
    add_derived(mean, mean_of(runs, "peak_power_w").mean);
    json_object_set_new(mean, "flags", merge_flags(runs, "id"));

    static const char *const keys[] = {"time_s", "energy_j", "job_energy_j"};
    json_t *intervals = json_object();
    for (size_t i = 0; n > 1 && i < G_N_ELEMENTS(keys); i++) {
        MeanInterval interval = mean_of(runs, keys[i]);
        json_object_set_new(
            intervals, keys[i],
            json_pack("[ff]", interval.mean - interval.margin, interval.mean + interval.margin));
    }
    json_object_set_new(mean, "ci95", intervals);
    workload_merge(mean, runs, 1.0 / (double)n);
    regions_merge_runs(mean, runs);
    json_object_set(mean, "runs", runs);
    return mean;
}

char *summary_command_line(const json_t *summary, int width)
{
    g_auto(GStrv) words = json_to_strv(json_object_get(summary, "command"));
    return text_command_line(words, width);
}
