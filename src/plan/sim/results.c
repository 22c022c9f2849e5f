#include "plan/sim/results.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/table/writer.h"

#define MOST_NAMED 5

static const LoggedJob *impossible_job(const Case *one, const JobLog *log, guint i)
{
    return &g_array_index(log->jobs, LoggedJob, g_array_index(one->outcome.impossible, guint, i));
}

char *results_name_impossible(const Case *one, const JobLog *log)
{
    guint n = one->outcome.impossible->len;
    if (n == 0)
        return NULL;
    int nodes = one->setup.scenario.site.nodes;
    GString *text = g_string_new("");
    g_string_printf(text, "%u job%s can never run:", n, n == 1 ? "" : "s");
    for (guint i = 0; i < MIN(n, MOST_NAMED); i++) {
        const LoggedJob *job = impossible_job(one, log, i);
        g_string_append_printf(text, "%s job %s needs %d", i ? ";" : "", job->id, job->nodes);
        if (job->nodes > nodes)
            g_string_append_printf(text, " of %d nodes", nodes);
        else
            g_string_append(text, " nodes, which the budget cannot feed");
    }
    if (n > MOST_NAMED)
        g_string_append(text, "; and more (--json lists them)");
    return g_string_free(text, FALSE);
}

static void append_value(GString *text, const char *key, const json_t *value)
{
    double number = json_number_value(value);
    if (json_is_string(value))
        g_string_append(text, json_string_value(value));
    else if (json_is_array(value) && json_array_size(value) > 1)
        g_string_append_printf(
            text, "caps %g-%g W", json_number_value(json_array_get(value, 0)),
            json_number_value(json_array_get(value, json_array_size(value) - 1)));
    else if (json_is_array(value))
        g_string_append_printf(text, "cap %g W", json_number_value(json_array_get(value, 0)));
    else if (g_str_has_suffix(key, "_w") || g_str_has_suffix(key, "_s"))
        g_string_append_printf(
            text, "%.*s %s", (int)strlen(key) - 2, key,
            quantity_format(number, g_str_has_suffix(key, "_w") ? UNIT_W : UNIT_S).text);
    else
        g_string_append_printf(text, "%s %.10g", key, number);
}

/* A case's name has its policy, and each setting in which the cases differ. PARM's defaults do
 * not count as a difference from a policy that lacks those settings. */
static json_t *name_of(const GArray *cases, json_t *labels)
{
    static const char *const QUIET[] = {"objective",         "alpha",      "patience_s",
                                        "resize_interval_s", "warm_nodes", "wake_time_s",
                                        "max_slowdown",      NULL};
    g_autoptr(GString) name = g_string_new("");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (labels, key, value) {
        gboolean differs = name->len == 0;
        for (guint i = 0; i < cases->len && !differs; i++) {
            json_t *other = json_object_get(g_array_index(cases, Case, i).setup.labels, key);
            differs = other ? !json_equal(value, other) : !g_strv_contains(QUIET, key);
        }
        if (differs)
            append_value(g_string_append(name, name->len ? ", " : ""), key, value);
    }
    return json_text(g_strdelimit(name->str, "_", ' '));
}

static void add_bill(json_t *result, const Tariff *tariff, const Bill *bill)
{
    if (tariff->pue)
        json_object_set_new(result, "facility_energy_j", json_real(bill->facility_j));
    if (tariff->price)
        json_object_set_new(result, "cost", json_real(bill->cost));
    if (tariff->price && tariff->currency)
        json_object_set_new(result, "currency", json_text(tariff->currency));
    if (tariff->carbon)
        json_object_set_new(result, "carbon_g", json_real(bill->carbon_g));
}

static json_t *result_of(const GArray *cases, const Case *one, const JobLog *log)
{
    const SimResult *outcome = &one->outcome;
    double n = outcome->n_jobs, span_s = outcome->last_s - outcome->first_s;
    json_t *impossible = json_array();
    for (guint i = 0; i < outcome->impossible->len; i++)
        json_array_append_new(impossible, json_text(impossible_job(one, log, i)->id));
    json_t *result = json_pack(
        "{so sO ss si si so si si si}", "name", name_of(cases, one->setup.labels), "settings",
        one->setup.labels, "basis", "simulated", "jobs", outcome->n_jobs, "dropped",
        log->n_unusable + (int)outcome->impossible->len, "impossible", impossible, "fitted_jobs",
        outcome->n_fitted, "resizes", outcome->n_resizes, "node_wakes", outcome->n_wakes);
    const struct {
        const char *key;
        double value;
    } figures[] = {
        {"mean_wait_s", outcome->wait_s / n},
        {"max_wait_s", outcome->max_wait_s},
        {"mean_response_s", outcome->response_s / n},
        {"max_response_s", outcome->max_response_s},
        {"mean_bounded_slowdown", outcome->slowdown / n},
        {"makespan_s", span_s},
        {"utilization", outcome->busy_node_s / span_s / one->setup.scenario.site.nodes},
        {"energy_j", outcome->used.energy_j},
        {"drawn_energy_j", outcome->used.drawn_j},
        {"peak_power_w", outcome->used.peak_w},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(figures) && n > 0; i++)
        json_object_set_new(result, figures[i].key, json_real(figures[i].value));
    if (outcome->used.is_billed && n > 0)
        add_bill(result, one->setup.scenario.tariff, &outcome->used.bill);
    return result;
}

json_t *results_to_json(const GArray *cases, const JobLog *log)
{
    json_t *results = json_array();
    for (guint i = 0; i < cases->len; i++)
        json_array_append_new(results, result_of(cases, &g_array_index(cases, Case, i), log));
    return results;
}

static void write_stretches(TableWriter *writer, const Case *one, const JobLog *log,
                            const char *name)
{
    for (guint i = 0; i < one->outcome.stretches->len; i++) {
        const JobSegment *stretch = &g_array_index(one->outcome.stretches, JobSegment, i);
        const LoggedJob *job = &g_array_index(log->jobs, LoggedJob, stretch->job);
        const double numbers[] = {job->submit_s * one->setup.scenario.arrival_scale,
                                  stretch->start_s, stretch->end_s, stretch->nodes, stretch->cap_w};
        table_write_text(writer, job->id);
        for (size_t k = 0; k < G_N_ELEMENTS(numbers); k++)
            table_write_number(writer, numbers[k]);
        if (name)
            table_write_text(writer, name);
        table_write_end(writer);
    }
}

gboolean results_write_csv(const GArray *cases, const json_t *results, const JobLog *log,
                           const char *path, GError **error)
{
    TableWriter writer = {file_open_output(path)};
    if (!writer.stream)
        return error_system(error, "cannot write %s", path);
    fprintf(writer.stream, "job,submit_s,start_s,end_s,nodes,cap_w%s\n",
            cases->len > 1 ? ",name" : "");
    for (guint i = 0; i < cases->len; i++)
        write_stretches(&writer, &g_array_index(cases, Case, i), log,
                        cases->len > 1 ? json_get_string(json_array_get(results, i), "name", "")
                                       : NULL);
    gboolean is_written = !ferror(writer.stream);
    return (fclose(writer.stream) == 0 && is_written) ||
           error_system(error, "cannot write %s", path);
}
