#include "cluster/controller/slurm_sync.h"

#include "base/hostlist.h"
#include "cluster/controller/labels.h"
#include "cluster/controller/node_sleep.h"
#include "cluster/controller/reports.h"
#include "cluster/controller/slurm.h"

/* Full polls take at most this fraction of the time, to limit the load on slurmctld. */
#define POLL_SHARE 0.2
#define MIN_POLL_GAP_S 0.1

/* A query that a worker runs. The worker does not touch the cluster. */
typedef struct {
    Cluster *cluster;
    SlurmListing listing;
    char *ids; /* NULL for all jobs and all nodes */
    double began_s;
    GPtrArray *jobs, *nodes;
    GError *error;
} SlurmPoll;

static void slurm_poll_free(SlurmPoll *poll)
{
    g_clear_pointer(&poll->jobs, g_ptr_array_unref);
    g_clear_pointer(&poll->nodes, g_ptr_array_unref);
    g_clear_error(&poll->error);
    g_free(poll->ids);
    g_free(poll);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SlurmPoll, slurm_poll_free)

static void run_poll(gpointer data, G_GNUC_UNUSED gpointer unused)
{
    SlurmPoll *poll = data;
    poll->jobs = slurm_list_jobs(poll->listing, poll->ids, &poll->error);
    if (poll->jobs && !poll->ids)
        poll->nodes = slurm_list_nodes(&poll->error);
}

static void start_poll(Cluster *cluster, SlurmListing listing, const char *ids,
                       GDestroyNotify finish)
{
    SlurmPoll *poll = g_new(SlurmPoll, 1);
    *poll = (SlurmPoll){
        .cluster = cluster, .listing = listing, .ids = g_strdup(ids), .began_s = steady_s()};
    worker_push_task(cluster->slurm, run_poll, finish, poll);
}

static void add_nodes(Cluster *cluster, GPtrArray *nodes, char *const *names)
{
    for (char *const *name = names; name && *name; name++)
        g_ptr_array_add(nodes, cluster_node(cluster, *name));
}

static void find_job_nodes(Cluster *cluster, ClusterJob *job)
{
    g_ptr_array_set_size(job->attempt.nodes, 0);
    if (!job_is_running(job) || !job->row->node_list)
        return;
    g_auto(GStrv) names = hostlist_expand(job->row->node_list, NULL);
    add_nodes(cluster, job->attempt.nodes, names);
}

/* Takes ownership of the row, and appends to `labels` whatever the accounting should now learn. */
static void take_job(Cluster *cluster, SlurmJobRow *row, double began_s, json_t *labels)
{
    ClusterJob *job = cluster_job(cluster, row->id);
    g_autoptr(SlurmJobRow) before = job->row;
    gboolean was_requeued = before && before->n_restarts != row->n_restarts;
    if (was_requeued) {
        json_array_append_new(labels, labels_of_requeued(job));
        job->requeued_j = reports_total_j(cluster, job);
        job->requeued_nodes = (int)json_object_size(job->attempt.records);
        job_start_attempt(job);
    }
    job->row = row;
    job->polled_s = job->listed_s = began_s;
    if (!job->options.all) {
        g_autofree char *options = admin_comment_get(row->admin_comment, COMMENT_OPTIONS);
        job_take_options(job, options);
    }
    /* After the first row, our plan is newer than the copy in Slurm. */
    if (!before) {
        job->plan = job_plan_parse(row->admin_comment);
        job->size = job->plan.size > 0 ? (int)job->plan.size : 0;
    }

    gboolean has_changed = !before || g_strcmp0(before->node_list, row->node_list) != 0 ||
                           g_strcmp0(before->state_name, row->state_name) != 0;
    if (has_changed || was_requeued) {
        find_job_nodes(cluster, job);
        g_clear_pointer(&job->advice, g_free);
        cluster->division.is_wanted = TRUE;
    }
    /* While a job is being requeued, its row has the old nodes and the new count of restarts. Such
     * a row must not label the new attempt. */
    job->attempt.is_labelled |=
        job_is_running(job) || (!before && !job_is(job, SLURM_JOB_COMPLETING));
    job->attempt.is_labelled &= !job_is(job, SLURM_JOB_PENDING);
    if (job->attempt.is_labelled && (has_changed || before->exit_status != row->exit_status))
        json_array_append_new(labels, labels_of_job(job));
}

static Partition *take_partition(Cluster *cluster, const SlurmNodeRow *row)
{
    Partition *partition = g_hash_table_lookup(cluster->partitions, row->partition);
    if (partition)
        return partition;
    partition = g_new(Partition, 1);
    *partition = (Partition){
        .nodes = g_ptr_array_new(), .min_nodes = row->min_nodes, .max_nodes = row->max_nodes};
    g_hash_table_insert(cluster->partitions, (gpointer)g_intern_string(row->partition), partition);
    return partition;
}

/* A node that is in several partitions has a row for each. */
static void take_nodes(Cluster *cluster, const GPtrArray *rows, double began_s)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    g_hash_table_remove_all(cluster->partitions);
    for (guint i = 0; i < rows->len; i++) {
        const SlurmNodeRow *row = rows->pdata[i];
        GPtrArray *nodes = take_partition(cluster, row)->nodes;
        guint first = nodes->len;
        add_nodes(cluster, nodes, row->names);
        for (guint j = first; j < nodes->len; j++) {
            ClusterNode *node = nodes->pdata[j];
            node->cpus = row->cpus;
            if (g_hash_table_add(listed, node) && began_s >= node->commanded_s)
                node_sleep_observe(cluster, node, row);
        }
    }
    FOR_EACH_NODE (cluster, node) {
        if (!g_hash_table_contains(listed, node))
            node->state = SLURM_NODE_UNLISTED;
    }
}

/* A job is dropped only once two full polls have lacked it, so that there is time to tell its nodes
 * that it has ended. */
static gboolean is_gone(G_GNUC_UNUSED gpointer id, gpointer data, gpointer poll)
{
    ClusterJob *job = data;
    double began_s = ((const SlurmPoll *)poll)->began_s;
    if (job->listed_s == began_s || job->attempt.seen_s > began_s)
        return FALSE;
    gboolean was_missing = !job->row && job->polled_s > 0;
    g_clear_pointer(&job->row, slurm_job_row_free);
    job->polled_s = began_s;
    return was_missing;
}

/* A node's cap is planned for the widest of the jobs that run on it. */
static void assign_nodes(Cluster *cluster)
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

static void finish_poll(gpointer data)
{
    g_autoptr(SlurmPoll) poll = data;
    Cluster *cluster = poll->cluster;
    gboolean is_full = !poll->ids;
    cluster->is_polling = FALSE;
    /* squeue fails if it is asked for a single job and that job is gone. */
    cluster->poll.is_wanted |= !is_full && poll->error;
    if (is_full) {
        cluster->poll.took_s = steady_s() - poll->began_s;
        cluster->poll.next_s =
            poll->began_s + MAX(MIN_POLL_GAP_S, cluster->poll.took_s / POLL_SHARE);
        cluster_set_warning(&cluster->slurm_warning,
                            poll->error ? g_strdup(poll->error->message) : NULL);
    }
    if (poll->error)
        return;

    json_t *labels = json_array();
    for (guint i = 0; i < poll->jobs->len; i++)
        take_job(cluster, g_steal_pointer(&poll->jobs->pdata[i]), poll->began_s, labels);
    labels_save(cluster, labels);
    if (is_full) {
        g_hash_table_foreach_remove(cluster->jobs, is_gone, poll);
        cluster->polled_s = poll->began_s;
        take_nodes(cluster, poll->nodes, poll->began_s);
    }
    assign_nodes(cluster);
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
    g_autoptr(json_t) ids = is_full ? NULL : json_join_keys(cluster->lookups, ",");
    json_object_clear(cluster->lookups);
    cluster->poll.is_wanted &= !is_full;
    cluster->is_polling = TRUE;
    start_poll(cluster, SLURM_SQUEUE, json_string_value(ids), finish_poll);
}

void slurm_sync_look_up(Cluster *cluster, const ClusterJob *job)
{
    if (!cluster->config->has_slurm || cluster->slurm_warning)
        return;
    json_object_set(cluster->lookups, job->id, json_true());
    slurm_sync_poll(cluster);
}

static void finish_recall(gpointer data)
{
    g_autoptr(SlurmPoll) poll = data;
    json_t *labels = json_array();
    for (guint i = 0; poll->jobs && i < poll->jobs->len; i++)
        json_array_append_new(labels, labels_of_row(poll->jobs->pdata[i]));
    labels_save(poll->cluster, labels);
}

void slurm_sync_recall(Cluster *cluster, const char *job_id)
{
    if (cluster->has_slurmdbd)
        start_poll(cluster, SLURM_SACCT, job_id, finish_recall);
}
