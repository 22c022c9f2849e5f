#include "cluster/controller/reports.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/flag.h"
#include "cluster/controller/grants.h"
#include "cluster/controller/labels.h"
#include "cluster/controller/settings_choice.h"
#include "cluster/controller/slurm.h"
#include "cluster/controller/slurm_sync.h"
#include "cluster/controller/totals.h"
#include "plan/tags/energy_options.h"
#include "runs/store/record.h"

/* An agent that waits for an order asks again so soon, and for so long. */
#define HURRY_S 0.02
#define HURRY_FOR_S 3

/* A job's total waits so long for its other nodes to report the end of their steps. */
#define STEPS_PATIENCE_S 0.5

typedef struct {
    Cluster *cluster;
    ClusterNode *node;
    const json_t *report;
    json_t *orders;
    double again_s;
} Exchange;

static void order(Exchange *exchange, const ClusterJob *job, json_t *nodes)
{
    json_object_set_new(nodes, "job_id", json_string(job->id));
    json_array_append_new(exchange->orders, nodes);
}

static void hurry(Exchange *exchange, double since_s)
{
    double waited_s = steady_s() - since_s;
    if (waited_s < HURRY_FOR_S)
        exchange->again_s = MIN(exchange->again_s, HURRY_S + waited_s / 4);
}

/* Slurm's row must be of this attempt, and not of one that has been requeued since. */
static void ask_to_steer(Exchange *exchange, ClusterJob *job)
{
    Cluster *cluster = exchange->cluster;
    JobAttempt *attempt = &job->attempt;
    if (attempt->settings_asked_s == 0)
        attempt->settings_asked_s = steady_s();
    gboolean is_current = job->row && job_is_running(job) && exchange->node->cpus > 0 &&
                          (!attempt->is_ending || job->polled_s > attempt->settings_asked_s);
    if (is_current || !cluster->config->has_slurm) {
        order(exchange, job, job_settings_choose(cluster, job, exchange->node, exchange->report));
        attempt->settings_asked_s = 0;
        return;
    }
    if (job->polled_s < attempt->settings_asked_s || job_is(job, "PENDING"))
        slurm_sync_look_up(cluster, job);
    hurry(exchange, attempt->settings_asked_s);
}

static void on_comment(gpointer data, json_t *words, G_GNUC_UNUSED json_t *output,
                       G_GNUC_UNUSED const GError *error)
{
    ClusterJob *job = cluster_updated_job(data, words);
    if (job && job->attempt.comment == COMMENT_SENT)
        job->attempt.comment = COMMENT_DONE;
}

/* The other nodes last reported when their steps ended, and are carried forward from then. */
double reports_total_j(const Cluster *cluster, const ClusterJob *job)
{
    const char *name = NULL;
    const json_t *part = NULL;
    double energy_j = 0;
    json_object_foreach (job->attempt.parts, name, part) {
        const ClusterNode *node = g_hash_table_lookup(cluster->nodes, name);
        double power_w =
            json_is_true(json_object_get(part, "is_working")) ? node->power_w : node->idle_w;
        energy_j += record_job_energy_j(part);
        if (!cluster_node_is_silent(cluster, node) &&
            g_strv_contains((const char **)node->job_ids, job->id))
            energy_j += power_w * json_get_number(part, "part") * (steady_s() - node->heard_s);
    }
    return energy_j;
}

static gboolean works_elsewhere(const ClusterJob *job, const ClusterNode *node)
{
    const char *name = NULL;
    const json_t *part = NULL;
    json_object_foreach (job->attempt.parts, name, part) {
        if (strcmp(name, node->name) != 0 && json_is_true(json_object_get(part, "is_working")))
            return TRUE;
    }
    return FALSE;
}

/* Slurm takes an admin comment only while the job runs, so the job is kept waiting for that. */
static void give_total(Exchange *exchange, ClusterJob *job)
{
    JobAttempt *attempt = &job->attempt;
    if (attempt->comment == COMMENT_DUE && attempt->total_asked_s == 0)
        attempt->total_asked_s = steady_s();
    if (attempt->comment == COMMENT_DUE && steady_s() - attempt->total_asked_s < STEPS_PATIENCE_S &&
        works_elsewhere(job, exchange->node)) {
        hurry(exchange, attempt->total_asked_s);
        return;
    }
    if (attempt->comment == COMMENT_DUE) {
        attempt->total_j = reports_total_j(exchange->cluster, job);
        attempt->ended_s = steady_s();
        attempt->comment = job->row ? COMMENT_SENT : COMMENT_DONE;
        g_free(job->energy);
        job->energy = g_strdup_printf("%.0f", attempt->total_j);
        if (job->row)
            cluster_update(exchange->cluster,
                           json_pack("[s+ o]", "job=", job->id, job_comment_word(job)), on_comment,
                           exchange->cluster);
    }
    if (attempt->comment == COMMENT_SENT)
        hurry(exchange, attempt->ended_s);
    else
        order(exchange, job,
              json_pack("{ss sf sI}", "do", "total", "energy_j", attempt->total_j, "nodes",
                        (json_int_t)json_object_size(attempt->parts)));
}

static void take_requeued_part(Exchange *exchange, const ClusterJob *job, const json_t *part)
{
    if (json_is_true(json_object_get(part, "wants_total")))
        order(exchange, job,
              json_pack("{ss sf si}", "do", "total", "energy_j", job->requeued_j, "nodes",
                        job->requeued_nodes));
    else if (!job_is(job, "COMPLETING"))
        order(exchange, job, json_pack("{ss}", "do", "stop"));
}

static void take_part(Exchange *exchange, json_t *part)
{
    Cluster *cluster = exchange->cluster;
    ClusterJob *job = cluster_job(cluster, json_get_string(part, "job_id", ""));
    const char *name = exchange->node->name;
    const json_t *before = json_object_get(job->attempt.parts, name);
    gboolean is_same = json_equal(json_object_get(before, "id"), json_object_get(part, "id"));
    json_object_set_new(part, "node", json_string(name));
    json_object_set_new(part, "first_s",
                        json_real(is_same ? json_get_number(before, "first_s") : steady_s()));
    double attempt = json_get_number(part, "attempt");
    if (attempt > 0 && attempt <= slurm_number(job->row, "RestartCnt")) {
        take_requeued_part(exchange, job, part);
        return;
    }
    json_object_set(job->attempt.parts, name, part);
    if (!job->wishes && *json_get_string(part, "wishes", ""))
        job->wishes = energy_options_parse(json_get_string(part, "wishes", ""));

    /* Its epilog came while the daemon was away. */
    if (cluster->config->has_slurm && job->polled_s > json_get_number(part, "first_s") &&
        !(job->row && (job_is_running(job) || job_is(job, "COMPLETING")))) {
        order(exchange, job, json_pack("{ss}", "do", "stop"));
        return;
    }
    if (!json_is_true(json_object_get(part, "is_steered")) && !job_is(job, "COMPLETING"))
        ask_to_steer(exchange, job);
    if (json_is_true(json_object_get(part, "wants_total")))
        give_total(exchange, job);
    if (job->resize_to > 0 || job->is_unresizable)
        order(exchange, job, json_pack("{ss si}", "do", "resize", "nodes", job->resize_to));
}

static void end_part(Cluster *cluster, const char *job_id)
{
    ClusterJob *job = g_hash_table_lookup(cluster->jobs, job_id);
    if (!job)
        return;
    job->attempt.is_ending = TRUE;
    job->attempt.ended_s = steady_s();
    if (job->row && job_is_running(job))
        slurm_sync_look_up(cluster, job);
    if (!cluster->config->has_slurm)
        g_hash_table_remove(cluster->jobs, job_id);
    cluster->poll.is_wanted |= cluster->binds;
}

static void take_parts(Exchange *exchange)
{
    ClusterNode *node = exchange->node;
    const json_t *parts = json_object_get(exchange->report, "jobs");
    g_auto(GStrv) before = node->job_ids;
    node->job_ids = g_new0(char *, json_array_size(parts) + 1);
    for (size_t i = 0; i < json_array_size(parts); i++) {
        node->job_ids[i] = g_strdup(json_get_string(json_array_get(parts, i), "job_id", ""));
        exchange->cluster->division.is_wanted |= !before[0];
    }
    for (char **id = before; *id; id++) {
        if (!g_strv_contains((const char **)node->job_ids, *id))
            end_part(exchange->cluster, *id);
    }
    for (size_t i = 0; i < json_array_size(parts); i++)
        take_part(exchange, json_array_get(parts, i));
}

json_t *reports_take(Cluster *cluster, json_t *report, GError **error)
{
    const char *name = json_get_string(report, "node", "");
    if (!*name || !(json_get_number(json_object_get(report, "power"), "peak_w") > 0)) {
        error_input(error,
                    "the report lacks a node or its power (use the same version of joulery)");
        return NULL;
    }
    Exchange exchange = {.cluster = cluster,
                         .node = cluster_node(cluster, name),
                         .report = report,
                         .orders = json_array(),
                         .again_s =
                             cluster->config->address.report_s * g_random_double_range(0.9, 1)};
    ClusterNode *node = exchange.node;
    const json_t *temperature = json_object_get(report, "temperature_c");
    node->temperature_c = temperature ? json_number_value(temperature) : NAN;
    grants_take_report(cluster, node, json_object_get(report, "power"));
    totals_take_meter(cluster, node, json_object_get(report, "meter"));
    take_parts(&exchange);
    json_t *lease = grants_give(cluster, node, json_object_get(report, "power"), &exchange.again_s);
    return json_pack("{so* so sf}", "lease", lease, "orders", exchange.orders, "again_s",
                     exchange.again_s);
}

void reports_note_delivery(Cluster *cluster, const char *job_id)
{
    ClusterJob *job = g_hash_table_lookup(cluster->jobs, job_id);
    if (job)
        job->attempt.n_delivered++;
    if (cluster->config->has_slurm && !(job && job->row))
        slurm_sync_recall(cluster, job_id);
}

gboolean reports_are_awaited(const ClusterJob *job)
{
    const JobAttempt *attempt = &job->attempt;
    return attempt->ended_s > 0 && steady_s() - attempt->ended_s < HURRY_FOR_S &&
           (attempt->n_delivered < (int)json_object_size(attempt->parts) || job_is_running(job) ||
            job_is(job, "COMPLETING"));
}

json_t *reports_describe_job(const ClusterJob *job)
{
    json_t *records = json_deep_copy(job->attempt.parts), *record = NULL;
    json_t *labels = labels_of_job(job);
    const char *name = NULL;
    json_object_foreach (records, name, record)
        json_object_set_new(record, "id", json_sprintf("job-%s", job->id));
    json_object_set(labels, "tag", json_object_get(job->wishes, "tag"));
    return json_pack("{so so}", "records", records, "labels", labels ? labels : json_object());
}

double reports_running_j(const Cluster *cluster)
{
    double energy_j = 0;
    FOR_EACH_NODE (cluster, node) {
        for (char **id = node->job_ids; *id && !cluster_node_is_silent(cluster, node); id++) {
            const ClusterJob *job = g_hash_table_lookup(cluster->jobs, *id);
            energy_j +=
                job ? record_job_energy_j(json_object_get(job->attempt.parts, node->name)) : 0;
        }
    }
    return energy_j;
}
