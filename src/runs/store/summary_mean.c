/* The mean of several runs, in the form of a summary. */
#include "base/stats.h"
#include "runs/store/merge.h"
#include "runs/store/summary.h"

/* These name the group, and are those of its last run. */
static const char *const IDENTITY_KEYS[] = {"format", "id", "command", "nodes", "started", NULL};

/* Of these objects, the members that all runs have alike are kept. */
static const char *const PARAMETER_KEYS[] = {"params", "environment"};

/* The members of an object that every one of `objects` has alike. */
static json_t *common_members(const json_t *objects)
{
    json_t *common = json_object();
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (json_array_get(objects, 0), key, value)
        json_object_set(common, key, merge_common_member(objects, key));
    return common;
}

/* One member of each object, with null where it is absent. */
static json_t *pluck(const json_t *objects, const char *key)
{
    json_t *members = json_array();
    for (size_t i = 0; i < json_array_size(objects); i++) {
        json_t *member = json_object_get(json_array_get(objects, i), key);
        json_array_append(members, member ? member : json_null());
    }
    return members;
}

/* What the objects have in common, and the mean of each number. An object that lacks a number
 * counts as zero, as a phase that a run did not have took no energy. */
static json_t *mean_members(const json_t *objects, size_t n_runs)
{
    json_t *mean = common_members(objects);
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (json_array_get(objects, 0), key, value) {
        double sum = 0;
        for (size_t i = 0; i < json_array_size(objects); i++)
            sum += json_get_number(json_array_get(objects, i), key);
        gboolean is_constant = json_array_size(objects) == n_runs && json_object_get(mean, key);
        if (json_is_number(value) && !is_constant)
            json_object_set_new(mean, key, json_real(sum / (double)n_runs));
    }
    return mean;
}

static json_t *mean_phases(const json_t *runs)
{
    g_autoptr(json_t) by_name = json_object();
    size_t i = 0, j = 0;
    const json_t *run = NULL;
    json_t *phase = NULL;
    json_array_foreach (runs, i, run) {
        json_array_foreach (json_object_get(run, "phases"), j, phase) {
            const char *name = json_get_string(phase, "name", "");
            if (!json_object_get(by_name, name))
                json_object_set_new(by_name, name, json_array());
            json_array_append(json_object_get(by_name, name), phase);
        }
    }
    json_t *phases = json_object_size(by_name) > 0 ? json_array() : NULL;
    const char *name = NULL;
    const json_t *alike = NULL;
    json_object_foreach (by_name, name, alike) {
        json_t *mean = mean_members(alike, json_array_size(runs));
        json_object_del(mean, "power_w");
        if (json_object_get(mean, "energy_j"))
            json_object_set_new(
                mean, "power_w",
                json_real(json_get_number(mean, "energy_j") / json_get_number(mean, "time_s")));
        json_array_append_new(phases, mean);
    }
    return phases;
}

/* The members that are not figures. Whatever differs between the runs is left to "runs". */
static json_t *describe_group(json_t *runs)
{
    size_t n = json_array_size(runs);
    json_t *mean = json_object();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (json_array_get(runs, n - 1), key, value)
        json_object_set(mean, key,
                        g_strv_contains(IDENTITY_KEYS, key) ? value
                                                            : merge_common_member(runs, key));
    json_object_del(mean, "repeat");
    json_object_set_new(mean, "exit_status", json_null());

    for (size_t i = 0; i < G_N_ELEMENTS(PARAMETER_KEYS); i++) {
        g_autoptr(json_t) objects = pluck(runs, PARAMETER_KEYS[i]);
        if (json_is_object(json_array_get(objects, 0)))
            json_object_set_new(mean, PARAMETER_KEYS[i], common_members(objects));
    }
    g_autoptr(json_t) bills = pluck(runs, "bill");
    if (json_is_object(json_array_get(bills, 0)))
        json_object_set_new(mean, "bill", mean_members(bills, n));
    json_object_set_new(mean, "phases", mean_phases(runs));
    json_object_set_new(mean, "flags", merge_flags(runs, MERGE_RUNS));
    return mean;
}

static MeanInterval interval_of(const RunFigures *runs, size_t n, MeanFigure figure)
{
    g_autofree double *values = g_new(double, n);
    for (size_t i = 0; i < n; i++)
        values[i] = figures_value(&runs[i], figure);
    return stats_mean_interval(values, n);
}

/* Each run's profile is stretched to the mean's length. */
static void average_power(RunFigures *mean, const RunFigures *runs, size_t n)
{
    double peak_w = 0;
    for (size_t i = 0; i < n; i++) {
        peak_w += runs[i].node_peak_w / (double)n;
        mean->profile_length = MAX(mean->profile_length, runs[i].profile_length);
    }
    mean->node_peak_w = fmax(peak_w, figures_node_power_w(mean));
    for (int step = 0; step < mean->profile_length; step++) {
        for (size_t i = 0; i < n; i++)
            mean->node_profile_w[step] +=
                figures_node_power_at_w(&runs[i], (step + 0.5) / mean->profile_length) / (double)n;
    }
}

json_t *summary_mean(json_t *runs)
{
    size_t n = json_array_size(runs);
    g_autofree RunFigures *each = merge_read_figures(runs);
    RunFigures figures = merge_figures(each, n, MERGE_RUNS);
    figures.time_s = interval_of(each, n, MEAN_TIME).mean;
    average_power(&figures, each, n);

    double margins[N_MEAN_FIGURES];
    for (MeanFigure figure = 0; figure < N_MEAN_FIGURES; figure++)
        margins[figure] = n > 1 ? interval_of(each, n, figure).margin : NAN;

    json_t *mean = describe_group(runs);
    figures_write(&figures, mean);
    figures_write_margins(&figures, margins, mean);
    merge_details(mean, &figures, runs, MERGE_RUNS);
    json_object_set(mean, "runs", runs);
    return mean;
}
