/* The summary of a run, from its nodes' records. */
#include "runs/store/summary.h"

#include "base/flag.h"
#include "base/text.h"
#include "runs/store/coverage.h"
#include "runs/store/merge.h"
#include "runs/store/record.h"

/* What describes the job as a whole, and is taken from the first node. */
static const char *const JOB_KEYS[] = {
    "tag", "job_id", "repeat",  "params",    "environment", "array_id", "attempt",
    "uid", "user",   "account", "partition", "state",       "budget",   "delivered_mhz"};

/* Each record's start on one time line. The nodes of a launch start together, whatever their clocks
 * say, so each begins at zero. Only the later parts of one node are placed by its own clock. */
static double *place_in_time(const json_t *records, json_t *nodes)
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
    }
    return starts_s;
}

/* The nodes' peaks are not added up, because they need not come at the same time. */
static void merge_time_and_power(RunFigures *run, const RunFigures *parts, const double *starts_s,
                                 size_t n)
{
    run->time_s = 0;
    run->profile_length = 1;
    for (size_t i = 0; i < n; i++) {
        run->time_s = fmax(run->time_s, starts_s[i] + parts[i].time_s);
        run->node_peak_w = fmax(run->node_peak_w, parts[i].node_peak_w);
        run->profile_length = MAX(run->profile_length, parts[i].profile_length);
    }
    run->node_peak_w = fmax(run->node_peak_w, figures_node_power_w(run));

    for (int step = 0; step < run->profile_length; step++) {
        double at_s = run->time_s * (step + 0.5) / run->profile_length;
        for (size_t i = 0; i < n; i++)
            run->node_profile_w[step] +=
                figures_node_power_at_w(&parts[i], (at_s - starts_s[i]) / parts[i].time_s);
        if (n > 1)
            run->node_peak_w = fmax(run->node_peak_w, run->node_profile_w[step]);
    }
}

/* An array with an object for each combination of "node_type" and "settings". It has the first such
 * node's "policy", and "nodes", whose keys are the nodes' names. */
static json_t *group_alike_nodes(const json_t *records)
{
    g_autoptr(json_t) by_kind = json_object();
    json_t *groups = json_array();
    size_t i = 0;
    const json_t *record = NULL;
    json_array_foreach (records, i, record) {
        g_autoptr(json_t) group =
            json_pack("{sO* sO*}", "node_type", json_object_get(record, "node_type"), "settings",
                      json_object_get(record, "settings"));
        g_autofree char *kind = json_dumps(group, JSON_SORT_KEYS);
        if (!json_object_get(by_kind, kind)) {
            json_object_set(group, "policy", json_object_get(record, "policy"));
            json_object_set_new(group, "nodes", json_object());
            json_object_set(by_kind, kind, group);
            json_array_append(groups, group);
        }
        json_object_set(json_object_get(json_object_get(by_kind, kind), "nodes"),
                        json_get_string(record, "node", ""), json_true());
    }
    return groups;
}

static json_t *keys_as_array(json_t *object)
{
    json_t *keys = json_array();
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        json_array_append_new(keys, json_string(json_object_iter_key(at)));
    return keys;
}

/* Where nodes differ, no node's type or settings may stand for the whole run. */
static void describe_nodes(json_t *summary, const json_t *records)
{
    g_autoptr(json_t) groups = group_alike_nodes(records), types = json_object();
    size_t i = 0;
    json_t *group = NULL;
    json_array_foreach (groups, i, group) {
        json_object_set(types, json_get_string(group, "node_type", NULL), json_true());
        json_object_set_new(group, "nodes", keys_as_array(json_object_get(group, "nodes")));
    }
    if (json_object_size(types) > 0)
        json_object_set_new(summary, "node_type", json_join_keys(types, " + "));
    json_object_set(summary, "settings", merge_common_member(groups, "settings"));
    json_object_set(summary, "policy", merge_common_member(groups, "policy"));
    if (json_array_size(groups) > 1)
        json_object_set(summary, "node_groups", groups);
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
    json_t *nodes = json_array(), *flags = merge_flags(records, MERGE_NODES);
    coverage_flag(records, flags);

    g_autofree double *starts_s = place_in_time(records, nodes);
    g_autofree RunFigures *parts = merge_read_figures(records);
    RunFigures figures = merge_figures(parts, json_array_size(records), MERGE_NODES);
    merge_time_and_power(&figures, parts, starts_s, json_array_size(records));
    figures.is_complete = !flag_is_set(flags, FLAG_INCOMPLETE);

    json_t *summary =
        json_pack("{si ss sO? sn so so*}", "format", RUN_FORMAT, "id",
                  json_get_string(first, "id", ""), "command", json_object_get(first, "command"),
                  "exit_status", "nodes", nodes, "started", format_start(first));
    figures_write(&figures, summary);
    for (size_t i = 0; i < G_N_ELEMENTS(JOB_KEYS); i++)
        json_object_set(summary, JOB_KEYS[i], json_object_get(first, JOB_KEYS[i]));
    describe_nodes(summary, records);
    json_object_set_new(summary, "flags", flags);
    merge_details(summary, &figures, records, MERGE_NODES);
    return summary;
}

gboolean summary_nodes_are_alike(const json_t *summary)
{
    return !json_object_get(summary, "node_groups");
}

char *summary_command_line(const json_t *summary, int width)
{
    g_auto(GStrv) words = json_to_strv(json_object_get(summary, "command"));
    return text_command_line(words, width);
}
