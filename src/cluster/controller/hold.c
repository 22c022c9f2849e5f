#include "cluster/controller/hold.h"

#include <math.h>
#include <unistd.h>

/* A released job that has not started by then is held up in Slurm, for example by a limit. */
#define START_TIMEOUT_S 15

/* Slurm 22.05 fails a job that restarts within the second in which it was requeued. */
#define RESTART_PAUSE_S 2

/* A malleable job has this long to checkpoint, or ten times its restart time if that is longer. */
#define CHECKPOINT_TIMEOUT_S 120

#define IDS_PER_COMMAND 100
#define COMMANDS_PER_STEP 3

static char *path_of(const Cluster *cluster, const char *name)
{
    return g_build_filename(cluster->config->state_folder, name, NULL);
}

gboolean hold_has_arrival(const Cluster *cluster)
{
    g_autofree char *path = path_of(cluster, "arrival");
    return unlink(path) == 0;
}

gboolean hold_is_ours(const ClusterJob *job)
{
    return !isnan(job->plan.begin_unix_s) && isnan(job->plan.size) &&
           job_is(job, SLURM_JOB_PENDING);
}

const char *hold_obstacle(const ClusterJob *job)
{
    if (job->row->priority == 0)
        return "it is held";
    if (job->row->has_dependency)
        return "it depends on another job";
    return job->plan.begin_unix_s > unix_s() ? "its own begin time has not come" : NULL;
}

gboolean hold_expects_start(const ClusterJob *job)
{
    return job->resize_to > 0 || (job_is(job, SLURM_JOB_PENDING) && job->size > 0 &&
                                  steady_s() - job->released_s < START_TIMEOUT_S);
}

/* Slurm raises a job's counts of tasks and CPUs along with its nodes, but never lowers them. */
static void lower_tasks(json_t *words, const ClusterJob *job, double nodes)
{
    const SlurmJobRow *row = job->row;
    if (row->tasks_per_node == SLURM_ABSENT && job->plan.n_tasks > 0)
        return;
    json_array_append_new(words,
                          json_sprintf("NumTasks=%.0f", nodes * MAX(row->tasks_per_node, 1)));
    json_array_append_new(words,
                          json_sprintf("NumCPUs=%.0f", nodes * MAX(row->min_cpus_per_node, 1)));
}

/* If Slurm refuses the release, the job counts as held again. Its next release sets no size. */
static void on_release(gpointer cluster, json_t *words, G_GNUC_UNUSED json_t *output,
                       const GError *error)
{
    ClusterJob *job = error ? cluster_updated_job(cluster, words) : NULL;
    if (!job || !job_is(job, SLURM_JOB_PENDING))
        return;
    cluster_log("%s", error->message);
    job->size = 0;
    job->is_unresizable = TRUE;
    job->plan.size = NAN;
}

void hold_release(Cluster *cluster, ClusterJob *job, int size)
{
    job->size = size;
    job->released_s = steady_s();
    job->plan.size = size;
    json_t *words =
        json_pack("[s+ o o]", "job=", job->id, job_comment_word(job),
                  json_sprintf("StartTime=now+%.0f", fmax(0, job->plan.begin_unix_s - unix_s())));
    if (size > 0 && job_is_moldable(job) && !job->is_unresizable) {
        json_array_append_new(words, json_sprintf("NumNodes=%d-%d", size, size));
        if (job->row->n_restarts > 0)
            lower_tasks(words, job, size);
    }
    cluster_update(cluster, words, on_release, cluster);
}

/* The job requeues itself once its checkpoint is complete. If the controller dies at that point,
 * Slurm restarts the job at its old size two minutes later. */
static void follow_resize(Cluster *cluster, ClusterJob *job)
{
    double now_s = steady_s();
    if (job_is(job, SLURM_JOB_PENDING) && now_s - job->attempt.seen_s >= RESTART_PAUSE_S) {
        hold_release(cluster, job, job->resize_to);
        job->resize_to = 0;
    } else if (job_is_running(job) &&
               now_s - job->resized_s > MAX(CHECKPOINT_TIMEOUT_S, 10 * job->options.restart_s)) {
        cluster_log("job %s did not checkpoint when asked, and keeps its size", job->id);
        job->is_unresizable = TRUE;
        job->resize_to = 0;
    } else if (!job_is_running(job) && !job_is(job, SLURM_JOB_PENDING) &&
               !job_is(job, SLURM_JOB_COMPLETING)) {
        job->resize_to = 0;
    }
}

/* Memory, GPUs, features, a reservation or a limit can rule a size out. */
static gboolean is_size_refused(const ClusterJob *job)
{
    return job->size > 0 && job_is(job, SLURM_JOB_PENDING) && job_is_moldable(job) &&
           (hold_expects_start(job) ? job->row->reason == SLURM_REASON_BAD_CONSTRAINTS
                                    : job->row->reason != SLURM_REASON_ORDINARY);
}

static void restore_node_range(Cluster *cluster, ClusterJob *job)
{
    cluster_log("Slurm will not run job %s on %d nodes (%s), so Slurm now chooses its size",
                job->id, job->size, job->row->reason_name);
    double least = job->plan.min_nodes;
    gboolean was_raised = job->size > least;
    job->size = 0;
    job->is_unresizable = TRUE;
    job->plan.size = 0;
    json_t *words = json_pack("[s+ o o]", "job=", job->id, job_comment_word(job),
                              json_sprintf("NumNodes=%.0f-%.0f", least, job->plan.max_nodes));
    if (was_raised)
        lower_tasks(words, job, least);
    cluster_update(cluster, words, NULL, NULL);
}

/* job_submit.lua holds new jobs while this file exists. It has two numbers: the Unix time at which
 * the file expires, and the length of a hold in seconds. */
static void write_hold_file(const Cluster *cluster, gboolean is_holding)
{
    g_autofree char *path = path_of(cluster, "gate");
    g_autofree char *draft = path_of(cluster, "gate.new");
    FILE *stream = is_holding ? fopen(draft, "we") : NULL;
    if (!stream) {
        unlink(path);
        return;
    }
    /* The file stays valid for long enough to cover a restart of the controller. */
    fprintf(stream, "%.0f %.0f\n", unix_s() + LEASES_LOWERED_FACTOR * cluster->leases.lease_s,
            cluster->config->hold_s);
    if (fclose(stream) == 0)
        rename(draft, path);
}

static void renew(Cluster *cluster, json_t *ids)
{
    if (json_object_size(ids) == 0)
        return;
    g_autoptr(json_t) list = json_join_keys(ids, ",");
    cluster_update(cluster,
                   json_pack("[s+ o]", "job=", json_string_value(list),
                             json_sprintf("StartTime=now+%.0f", cluster->config->hold_s)),
                   NULL, NULL);
    json_object_clear(ids);
}

void hold_step(Cluster *cluster)
{
    double hold_s = cluster->config->hold_s, now_s = steady_s();
    gboolean is_holding = cluster->binds && !cluster->config->is_advisory;
    if (now_s - cluster->polled_s > cluster->leases.lease_s + cluster->poll.took_s * 10)
        return;
    write_hold_file(cluster, is_holding);
    g_autoptr(json_t) ids = json_object();
    FOR_EACH_JOB (cluster, job) {
        if (job->resize_to > 0)
            follow_resize(cluster, job);
        if (is_size_refused(job))
            restore_node_range(cluster, job);
        if (!hold_is_ours(job))
            continue;
        /* A begin time well beyond any of ours was set by the job's owner. A job that has no
         * eligible time, as one that is held by hand, is treated as due for renewal. */
        double ahead_s = fmax(0, job->row->eligible_unix_s - unix_s());
        if (ahead_s > 1.5 * hold_s)
            job->plan.begin_unix_s = job->row->eligible_unix_s;
        if (worker_backlog(cluster->slurm) >= (is_holding ? COMMANDS_PER_STEP : IDS_PER_COMMAND))
            continue;
        if (!is_holding && now_s > cluster->recovered_s) {
            hold_release(cluster, job, 0);
        } else if (ahead_s < hold_s / 2 && now_s - job->hold_renewed_s > hold_s / 4 &&
                   job->plan.begin_unix_s < unix_s() + hold_s) {
            job->hold_renewed_s = now_s;
            json_object_set(ids, job->id, json_true());
        }
        if (json_object_size(ids) == IDS_PER_COMMAND)
            renew(cluster, ids);
    }
    renew(cluster, ids);
}
