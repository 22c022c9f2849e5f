#include "cluster/controller/slurm_sync.h"

#include <string.h>

#include "base/hostlist.h"
#include "cluster/controller/labels.h"
#include "cluster/controller/node_sleep.h"
#include "cluster/controller/reports.h"
#include "cluster/controller/slurm.h"
#include "plan/tags/energy_options.h"

/* Polls take at most this part of the time, and so of Slurm's attention. */
#define POLL_SHARE 0.2
#define LEAST_POLL_GAP_S 0.1

static void list_nodes(Cluster *cluster, GPtrArray *nodes, const char *list)
{
    g_auto(GStrv) names = hostlist_expand(list, NULL);
    for (char **name = names; name && *name; name++)
        g_ptr_array_add(nodes, cluster_node(cluster, *name));
}

static json_t *comment_options(const json_t *row, const char *key)
{
    g_autofree char *text = slurm_comment_get(slurm_text(row, "admin_comment"), key);
    return text ? energy_options_parse(text) : NULL;
}

static gboolean differs(const json_t *a, const json_t *b, const char *field)
{
    return strcmp(slurm_text(a, field), slurm_text(b, field)) != 0;
}

static void take_job(Cluster *cluster, json_t *row, double began_s, json_t *labels)
{
    ClusterJob *job = cluster_job(cluster, slurm_text(row, "JobID"));
    g_autoptr(json_t) before = job->row;
    if (before && differs(before, row, "RestartCnt")) {
        json_array_append_new(labels, labels_of_requeued(job));
        job->requeued_j = reports_total_j(cluster, job);
        job->requeued_nodes = (int)json_object_size(job->attempt.parts);
        job_start_attempt(job);
    }
    job->row = json_incref(row);
    job->polled_s = job->listed_s = began_s;
    if (!job->wishes)
        job->wishes = comment_options(row, "joulery");
    if (!before) {
        job->plan = comment_options(row, "joulery_plan");
        job->size = (int)job_planned(job, "size");
    }

    gboolean has_moved = differs(before, row, "NodeList") || differs(before, row, "State");
    if (has_moved || differs(before, row, "RestartCnt")) {
        g_ptr_array_set_size(job->attempt.nodes, 0);
        g_clear_pointer(&job->advice, g_free);
        if (job_is_running(job))
            list_nodes(cluster, job->attempt.nodes, slurm_text(row, "NodeList"));
        cluster->division.is_wanted = TRUE;
    }
    /* A job that is being requeued shows its old nodes beside its new count of restarts. */
    job->attempt.is_labelled |= job_is_running(job) || (!before && !job_is(job, "COMPLETING"));
    if (job->attempt.is_labelled && !job_is(job, "PENDING") &&
        (has_moved || differs(before, row, "exit_code")))
        json_array_append_new(labels, labels_of_job(job));
    job->attempt.is_labelled &= !job_is(job, "PENDING");
}

static SlurmNodeState state_of(const char *const *flags)
{
    /* Slurm gives a job a sleeping node a moment before it begins to wake it. */
    if (g_strv_contains(flags, "powered_down") &&
        (g_strv_contains(flags, "allocated") || g_strv_contains(flags, "mixed")))
        return SLURM_NODE_WAKING;
    static const struct {
        const char *flag;
        SlurmNodeState state;
    } order[] = {
        {"future", SLURM_NODE_UNLISTED},     {"powering_up", SLURM_NODE_WAKING},
        {"power_up", SLURM_NODE_WAKING},     {"reboot_issued", SLURM_NODE_WAKING},
        {"allocated", SLURM_NODE_BUSY},      {"mixed", SLURM_NODE_BUSY},
        {"powered_down", SLURM_NODE_ASLEEP}, {"powering_down", SLURM_NODE_FALLING},
        {"power_down", SLURM_NODE_FALLING},  {"down", SLURM_NODE_DOWN},
        {"completing", SLURM_NODE_BUSY},     {"not_responding", SLURM_NODE_DOWN},
        {"idle", SLURM_NODE_IDLE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        if (g_strv_contains(flags, order[i].flag))
            return order[i].state;
    }
    return SLURM_NODE_DOWN;
}

/* The sizes that its jobs may have are like "4", "1-16" or "1-infinite". */
static Partition *take_partition(Cluster *cluster, const json_t *row)
{
    const char *name = g_intern_string(slurm_text(row, "PartitionName"));
    Partition *partition = g_hash_table_lookup(cluster->partitions, name);
    if (partition)
        return partition;
    const char *sizes = slurm_text(row, "Size"), *dash = strchr(sizes, '-');
    guint64 most = G_MAXINT;
    g_ascii_string_to_unsigned(dash ? dash + 1 : sizes, 10, 1, G_MAXINT, &most, NULL);
    partition = g_new(Partition, 1);
    *partition = (Partition){g_ptr_array_new(), (int)slurm_number(row, "Size"), (int)most};
    g_hash_table_insert(cluster->partitions, (gpointer)name, partition);
    return partition;
}

static void take_nodes(Cluster *cluster, const json_t *rows, double began_s)
{
    static const char *const closed[] = {"drain",       "down",     "fail",
                                         "maintenance", "reserved", "invalid_reg"};
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    g_hash_table_remove_all(cluster->partitions);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        GPtrArray *partition = take_partition(cluster, row)->nodes;
        guint first = partition->len;
        list_nodes(cluster, partition, slurm_text(row, "NodeList"));

        g_autofree char *state = g_ascii_strdown(slurm_text(row, "StateComplete"), -1);
        g_auto(GStrv) flags = g_strsplit(state, "+", -1);
        gboolean is_closed = FALSE;
        for (size_t j = 0; j < G_N_ELEMENTS(closed); j++)
            is_closed |= g_strv_contains((const char **)flags, closed[j]);
        for (guint j = first; j < partition->len; j++) {
            ClusterNode *node = partition->pdata[j];
            node->cpus = (int)slurm_number(row, "CPUs");
            if (!g_hash_table_add(listed, node) || began_s < node->commanded_s)
                continue;
            node->is_drained = is_closed;
            node->is_reserved = strstr(state, "reserved") && !strstr(state, "maintenance");
            node_sleep_observe(cluster, node, state_of((const char **)flags),
                               slurm_text(row, "Reason"));
        }
    }
    FOR_EACH_NODE (cluster, node) {
        if (!g_hash_table_contains(listed, node))
            node->state = SLURM_NODE_UNLISTED;
    }
}

/* A job that Slurm no longer lists stays until its nodes have been told to end it. */
static gboolean is_forgotten(G_GNUC_UNUSED gpointer id, gpointer data, gpointer began_s)
{
    ClusterJob *job = data;
    if (job->listed_s == *(double *)began_s || job->attempt.seen_s > *(double *)began_s)
        return FALSE;
    gboolean was_missed = !job->row && job->polled_s > 0;
    g_clear_pointer(&job->row, json_decref);
    job->polled_s = *(double *)began_s;
    return was_missed;
}

void slurm_sync_assign(Cluster *cluster)
{
    FOR_EACH_NODE (cluster, node)
        node->job = NULL;
    FOR_EACH_JOB (cluster, job) {
        for (guint i = 0; job->row && i < job->attempt.nodes->len; i++) {
            ClusterNode *node = job->attempt.nodes->pdata[i];
            if (!node->job || job->attempt.nodes->len > node->job->attempt.nodes->len)
                node->job = job;
        }
    }
}

static void on_poll(gpointer data, json_t *question, json_t *answer, const GError *error)
{
    Cluster *cluster = data;
    double began_s = json_get_number(question, "began_s");
    gboolean is_full = !json_object_get(question, "ids");
    cluster->is_polling = FALSE;
    /* squeue fails when the one job that it is asked for is gone. */
    cluster->poll.is_wanted |= !is_full && error;
    if (is_full) {
        cluster->poll.took_s = steady_s() - began_s;
        cluster->poll.next_s = began_s + MAX(LEAST_POLL_GAP_S, cluster->poll.took_s / POLL_SHARE);
        cluster_set_trouble(&cluster->slurm_trouble, error ? g_strdup(error->message) : NULL);
    }
    if (error)
        return;

    const json_t *rows = json_object_get(answer, "jobs");
    json_t *labels = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++)
        take_job(cluster, json_array_get(rows, i), began_s, labels);
    labels_file(cluster, labels);
    if (is_full) {
        g_hash_table_foreach_remove(cluster->jobs, is_forgotten, &began_s);
        cluster->polled_s = began_s;
        take_nodes(cluster, json_object_get(answer, "nodes"), began_s);
    }
    slurm_sync_assign(cluster);
    cluster->decision.is_wanted = TRUE;
    slurm_sync_poll(cluster);
}

void slurm_sync_poll(Cluster *cluster)
{
    double now_s = steady_s();
    gboolean is_full =
        now_s >= cluster->poll.next_s &&
        (cluster->poll.is_wanted || now_s - cluster->polled_s >= cluster->config->address.report_s);
    if (!cluster->config->has_slurm || cluster->is_polling ||
        !(is_full || json_object_size(cluster->lookups) > 0))
        return;
    json_t *question = json_pack("{sf so*}", "began_s", now_s, "ids",
                                 is_full ? NULL : json_join_keys(cluster->lookups, ","));
    json_object_clear(cluster->lookups);
    cluster->poll.is_wanted &= !is_full;
    cluster->is_polling = TRUE;
    worker_push(cluster->slurm, slurm_poll, question, on_poll, cluster);
}

void slurm_sync_look_up(Cluster *cluster, const ClusterJob *job)
{
    if (!cluster->config->has_slurm || cluster->slurm_trouble)
        return;
    json_object_set(cluster->lookups, job->id, json_true());
    slurm_sync_poll(cluster);
}

static void on_recall(gpointer cluster, G_GNUC_UNUSED json_t *question, json_t *answer,
                      G_GNUC_UNUSED const GError *error)
{
    json_t *labels = json_array();
    for (size_t i = 0; i < json_array_size(json_object_get(answer, "jobs")); i++)
        json_array_append_new(labels,
                              labels_of_row(json_array_get(json_object_get(answer, "jobs"), i)));
    labels_file(cluster, labels);
}

void slurm_sync_recall(Cluster *cluster, const char *job_id)
{
    if (cluster->has_accounting)
        worker_push(cluster->slurm, slurm_recall, json_pack("{ss}", "ids", job_id), on_recall,
                    cluster);
}
