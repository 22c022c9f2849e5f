#include "cluster/controller/reports.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/flag.h"
#include "cluster/controller/grants.h"
#include "cluster/controller/labels.h"
#include "cluster/controller/settings_choice.h"
#include "cluster/controller/slurm_sync.h"
#include "cluster/controller/totals.h"
#include "runs/store/record.h"

/* An agent that is waiting for a command reports again after RETRY_S, and then less and less often.
 * After RETRY_FOR_S it returns to its usual interval. */
#define RETRY_S 0.02
#define RETRY_FOR_S 3

/* How long a job's total waits for its other nodes to report that their steps have ended. */
#define STEPS_TIMEOUT_S 0.5

typedef struct {
    Cluster *cluster;
    ClusterNode *node;
    const json_t *report;
    json_t *commands;
    double again_s;
} Exchange;

static void add_command(Exchange *exchange, const ClusterJob *job, json_t *command)
{
    json_object_set_new(command, "job_id", json_string(job->id));
    json_array_append_new(exchange->commands, command);
}

static void retry_soon(Exchange *exchange, double since_s)
{
    double waited_s = steady_s() - since_s;
    if (waited_s < RETRY_FOR_S)
        exchange->again_s = MIN(exchange->again_s, RETRY_S + waited_s / 4);
}

/* The settings depend on the job's row in squeue. If that is missing, or may belong to an attempt
 * that has since been requeued, the job is polled and the node asks again. */
static void give_settings(Exchange *exchange, ClusterJob *job)
{
    Cluster *cluster = exchange->cluster;
    JobAttempt *attempt = &job->attempt;
    if (attempt->settings_asked_s == 0)
        attempt->settings_asked_s = steady_s();
    gboolean is_current = job->row && job_is_running(job) && exchange->node->cpus > 0 &&
                          (!attempt->is_ending || job->polled_s > attempt->settings_asked_s);
    if (is_current || !cluster->config->has_slurm) {
        add_command(exchange, job,
                    job_settings_choose(cluster, job, exchange->node, exchange->report));
        attempt->settings_asked_s = 0;
        return;
    }
    if (job->polled_s < attempt->settings_asked_s || job_is(job, SLURM_JOB_PENDING))
        slurm_sync_look_up(cluster, job);
    retry_soon(exchange, attempt->settings_asked_s);
}

static void on_comment(gpointer data, json_t *words, G_GNUC_UNUSED json_t *output,
                       G_GNUC_UNUSED const GError *error)
{
    ClusterJob *job = cluster_updated_job(data, words);
    if (job && job->attempt.comment == COMMENT_SENT)
        job->attempt.comment = COMMENT_DONE;
}

/* Each node's energy is extrapolated from its last report to now. "part" is the job's fraction of
 * the node. */
double reports_total_j(const Cluster *cluster, const ClusterJob *job)
{
    const char *name = NULL;
    const json_t *record = NULL;
    double energy_j = 0;
    json_object_foreach (job->attempt.records, name, record) {
        const ClusterNode *node = g_hash_table_lookup(cluster->nodes, name);
        double power_w =
            json_is_true(json_object_get(record, "is_working")) ? node->power_w : node->idle_w;
        energy_j += record_job_energy_j(record);
        if (!cluster_node_is_silent(cluster, node) &&
            g_strv_contains((const char **)node->job_ids, job->id))
            energy_j += power_w * json_get_number(record, "part") * (steady_s() - node->reported_s);
    }
    return energy_j;
}

static gboolean works_elsewhere(const ClusterJob *job, const ClusterNode *node)
{
    const char *name = NULL;
    const json_t *record = NULL;
    json_object_foreach (job->attempt.records, name, record) {
        if (strcmp(name, node->name) != 0 && json_is_true(json_object_get(record, "is_working")))
            return TRUE;
    }
    return FALSE;
}

/* Slurm accepts an AdminComment only while the job runs. So the job, which waits for its total
 * before it ends, gets it only once the comment is set. */
static void give_total(Exchange *exchange, ClusterJob *job)
{
    JobAttempt *attempt = &job->attempt;
    if (attempt->comment == COMMENT_DUE && attempt->total_asked_s == 0)
        attempt->total_asked_s = steady_s();
    if (attempt->comment == COMMENT_DUE && steady_s() - attempt->total_asked_s < STEPS_TIMEOUT_S &&
        works_elsewhere(job, exchange->node)) {
        retry_soon(exchange, attempt->total_asked_s);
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
        retry_soon(exchange, attempt->ended_s);
    else
        add_command(exchange, job,
                    json_pack("{ss sf sI}", "do", "total", "energy_j", attempt->total_j, "nodes",
                              (json_int_t)json_object_size(attempt->records)));
}

static void take_requeued_record(Exchange *exchange, const ClusterJob *job, const json_t *record)
{
    if (json_is_true(json_object_get(record, "wants_total")))
        add_command(exchange, job,
                    json_pack("{ss sf si}", "do", "total", "energy_j", job->requeued_j, "nodes",
                              job->requeued_nodes));
    else if (!job_is(job, SLURM_JOB_COMPLETING))
        add_command(exchange, job, json_pack("{ss}", "do", "stop"));
}

static void take_record(Exchange *exchange, json_t *record)
{
    Cluster *cluster = exchange->cluster;
    ClusterJob *job = cluster_job(cluster, json_get_string(record, "job_id", ""));
    const char *name = exchange->node->name;
    const json_t *before = json_object_get(job->attempt.records, name);
    gboolean is_same = json_equal(json_object_get(before, "id"), json_object_get(record, "id"));
    json_object_set_new(record, "node", json_string(name));
    json_object_set_new(record, "first_s",
                        json_real(is_same ? json_get_number(before, "first_s") : steady_s()));
    double attempt = json_get_number(record, "attempt");
    if (attempt > 0 && job->row && attempt <= job->row->n_restarts) {
        take_requeued_record(exchange, job, record);
        return;
    }
    json_object_set(job->attempt.records, name, record);
    job_take_options(job, json_get_string(record, "wishes", NULL));

    /* Slurm has ended the job, and the node's daemon was down when the epilog ran. */
    if (cluster->config->has_slurm && job->polled_s > json_get_number(record, "first_s") &&
        !(job->row && (job_is_running(job) || job_is(job, SLURM_JOB_COMPLETING)))) {
        add_command(exchange, job, json_pack("{ss}", "do", "stop"));
        return;
    }
    if (!json_is_true(json_object_get(record, "is_steered")) && !job_is(job, SLURM_JOB_COMPLETING))
        give_settings(exchange, job);
    if (json_is_true(json_object_get(record, "wants_total")))
        give_total(exchange, job);
    if (job->resize_to > 0 || job->is_unresizable)
        add_command(exchange, job, json_pack("{ss si}", "do", "resize", "nodes", job->resize_to));
}

static void note_job_left_node(Cluster *cluster, const char *job_id)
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

static void take_records(Exchange *exchange)
{
    ClusterNode *node = exchange->node;
    const json_t *records = json_object_get(exchange->report, "jobs");
    g_auto(GStrv) before = node->job_ids;
    node->job_ids = g_new0(char *, json_array_size(records) + 1);
    for (size_t i = 0; i < json_array_size(records); i++) {
        node->job_ids[i] = g_strdup(json_get_string(json_array_get(records, i), "job_id", ""));
        exchange->cluster->division.is_wanted |= !before[0];
    }
    for (char **id = before; *id; id++) {
        if (!g_strv_contains((const char **)node->job_ids, *id))
            note_job_left_node(exchange->cluster, *id);
    }
    for (size_t i = 0; i < json_array_size(records); i++)
        take_record(exchange, json_array_get(records, i));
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
                         .commands = json_array(),
                         .again_s =
                             cluster->config->address.report_s * g_random_double_range(0.9, 1)};
    ClusterNode *node = exchange.node;
    const json_t *temperature = json_object_get(report, "temperature_c");
    node->temperature_c = temperature ? json_number_value(temperature) : NAN;
    json_decref(node->unused);
    node->unused = json_incref(json_object_get(report, "unused"));
    grants_take_report(cluster, node, json_object_get(report, "power"));
    totals_take_meter(cluster, node, json_object_get(report, "meter"));
    take_records(&exchange);
    json_t *lease = grants_give(cluster, node, json_object_get(report, "power"), &exchange.again_s);
    return json_pack("{so* so sf}", "lease", lease, "orders", exchange.commands, "again_s",
                     exchange.again_s);
}

void reports_note_delivery(Cluster *cluster, const json_t *record)
{
    const char *job_id = json_get_string(record, "job_id", "");
    ClusterJob *job = g_hash_table_lookup(cluster->jobs, job_id);
    /* After a change of sensors, the node's last record is still to come. */
    if (job && !flag_is_set(json_object_get(record, "flags"), FLAG_SENSORS_CHANGED))
        job->attempt.n_delivered++;
    if (cluster->config->has_slurm && !(job && job->row))
        slurm_sync_recall(cluster, job_id);
}

gboolean reports_are_awaited(const ClusterJob *job)
{
    const JobAttempt *attempt = &job->attempt;
    return attempt->ended_s > 0 && steady_s() - attempt->ended_s < RETRY_FOR_S &&
           (attempt->n_delivered < (int)json_object_size(attempt->records) || job_is_running(job) ||
            job_is(job, SLURM_JOB_COMPLETING));
}

json_t *reports_describe_job(const ClusterJob *job)
{
    json_t *records = json_deep_copy(job->attempt.records), *record = NULL;
    json_t *labels = labels_of_job(job);
    const char *name = NULL;
    json_object_foreach (records, name, record)
        json_object_set_new(record, "id", json_sprintf("job-%s", job->id));
    json_object_set(labels, "tag", json_object_get(job->options.all, "tag"));
    return json_pack("{so so}", "records", records, "labels", labels ? labels : json_object());
}

double reports_running_j(const Cluster *cluster)
{
    double energy_j = 0;
    FOR_EACH_NODE (cluster, node) {
        for (char **id = node->job_ids; *id && !cluster_node_is_silent(cluster, node); id++) {
            const ClusterJob *job = g_hash_table_lookup(cluster->jobs, *id);
            energy_j +=
                job ? record_job_energy_j(json_object_get(job->attempt.records, node->name)) : 0;
        }
    }
    return energy_j;
}
