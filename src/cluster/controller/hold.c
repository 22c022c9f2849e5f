#include "cluster/controller/hold.h"

#include <string.h>
#include <unistd.h>

#include "cluster/controller/slurm.h"
#include "plan/tags/energy_options.h"

/* A job that has not started by then is waiting for something of Slurm's, such as a limit. */
#define START_PATIENCE_S 15

/* Slurm 22.05 fails a job that restarts within the second in which it was requeued. */
#define RESTART_PAUSE_S 2

/* A malleable job has this long, or ten times what it says that a restart takes, to checkpoint. */
#define CHECKPOINT_PATIENCE_S 120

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
    return json_object_get(job->plan, "begin") && !json_object_get(job->plan, "size") &&
           job_is(job, "PENDING");
}

const char *hold_obstacle(const ClusterJob *job)
{
    if (slurm_number(job->row, "PriorityLong") == 0)
        return "it is held";
    if (*slurm_text(job->row, "Dependency"))
        return "it depends on another job";
    return job_planned(job, "begin") > unix_s() ? "its own begin time has not come" : NULL;
}

gboolean hold_expects_start(const ClusterJob *job)
{
    return job->resize_to > 0 || (job_is(job, "PENDING") && job->size > 0 &&
                                  steady_s() - job->released_s < START_PATIENCE_S);
}

static gboolean is_moldable(const ClusterJob *job)
{
    return job_planned(job, "max") > job_planned(job, "min");
}

/* Slurm derives the tasks and CPUs from the nodes, but only ever upwards. */
static void lower_tasks(json_t *words, const ClusterJob *job, double nodes)
{
    double tasks_per_node = slurm_number(job->row, "NTPerNode");
    if (tasks_per_node == 0 && job_planned(job, "tasks") > 0)
        return;
    json_array_append_new(words, json_sprintf("NumTasks=%.0f", nodes * MAX(tasks_per_node, 1)));
    json_array_append_new(
        words, json_sprintf("NumCPUs=%.0f", nodes * MAX(slurm_number(job->row, "MinCpus"), 1)));
}

/* A job that Slurm would not let go is ours again, and goes the next time without a size. */
static void on_release(gpointer cluster, json_t *words, G_GNUC_UNUSED json_t *output,
                       const GError *error)
{
    ClusterJob *job = error ? cluster_updated_job(cluster, words) : NULL;
    if (!job || !job_is(job, "PENDING"))
        return;
    cluster_log("%s", error->message);
    job->size = 0;
    job->is_unresizable = TRUE;
    json_object_del(job->plan, "size");
}

void hold_release(Cluster *cluster, ClusterJob *job, int size)
{
    job->size = size;
    job->released_s = steady_s();
    job_set_planned(job, "size", size);
    json_t *words =
        json_pack("[s+ o o]", "job=", job->id, job_comment_word(job),
                  json_sprintf("StartTime=now+%.0f", MAX(0, job_planned(job, "begin") - unix_s())));
    if (size > 0 && is_moldable(job) && !job->is_unresizable) {
        json_array_append_new(words, json_sprintf("NumNodes=%d-%d", size, size));
        if (slurm_number(job->row, "RestartCnt") > 0)
            lower_tasks(words, job, size);
    }
    cluster_update(cluster, words, on_release, cluster);
}

/* The job requeues itself once its checkpoint is whole. If we die then, Slurm restarts it at its
 * old size two minutes later. */
static void follow_resize(Cluster *cluster, ClusterJob *job, double restart_s)
{
    double now_s = steady_s();
    if (job_is(job, "PENDING") && now_s - job->attempt.seen_s >= RESTART_PAUSE_S) {
        hold_release(cluster, job, job->resize_to);
        job->resize_to = 0;
    } else if (job_is_running(job) &&
               now_s - job->resized_s > MAX(CHECKPOINT_PATIENCE_S, 10 * restart_s)) {
        cluster_log("job %s did not checkpoint when asked, and keeps its size", job->id);
        job->is_unresizable = TRUE;
        job->resize_to = 0;
    } else if (!job_is_running(job) && !job_is(job, "PENDING") && !job_is(job, "COMPLETING")) {
        job->resize_to = 0;
    }
}

/* Memory, GPUs, features, a reservation or a limit can rule a size out. */
static gboolean is_size_refused(const ClusterJob *job)
{
    static const char *const passing[] = {"None",     "Resources",   "Priority",     "BeginTime",
                                          "Cleaning", "JobHeldUser", "JobHeldAdmin", NULL};
    const char *reason = slurm_text(job->row, "Reason");
    return job->size > 0 && job_is(job, "PENDING") && is_moldable(job) &&
           (hold_expects_start(job) ? strcmp(reason, "BadConstraints") == 0
                                    : !g_strv_contains(passing, reason));
}

static void give_range_back(Cluster *cluster, ClusterJob *job)
{
    cluster_log("Slurm will not run job %s on %d nodes (%s), so it is left to choose", job->id,
                job->size, slurm_text(job->row, "Reason"));
    double least = job_planned(job, "min");
    gboolean was_raised = job->size > least;
    job->size = 0;
    job->is_unresizable = TRUE;
    job_set_planned(job, "size", 0);
    json_t *words = json_pack("[s+ o o]", "job=", job->id, job_comment_word(job),
                              json_sprintf("NumNodes=%.0f-%.0f", least, job_planned(job, "max")));
    if (was_raised)
        lower_tasks(words, job, least);
    cluster_update(cluster, words, NULL, NULL);
}

static void write_gate(const Cluster *cluster, gboolean is_shut)
{
    g_autofree char *path = path_of(cluster, "gate");
    g_autofree char *draft = path_of(cluster, "gate.new");
    FILE *stream = is_shut ? fopen(draft, "we") : NULL;
    if (!stream) {
        unlink(path);
        return;
    }
    /* It outlasts a restart of the controller. */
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
    gboolean is_shut = cluster->binds && !cluster->config->is_advisory;
    if (now_s - cluster->polled_s > cluster->leases.lease_s + cluster->poll.took_s * 10)
        return;
    write_gate(cluster, is_shut);
    g_autoptr(json_t) ids = json_object();
    FOR_EACH_JOB (cluster, job) {
        double restart_s = 0;
        if (job->resize_to > 0 && energy_options_restart_s(job->wishes, &restart_s, NULL))
            follow_resize(cluster, job, restart_s);
        if (is_size_refused(job))
            give_range_back(cluster, job);
        if (!hold_is_ours(job))
            continue;
        double eligible_s = slurm_number(job->row, "EligibleTime"), ahead_s = eligible_s - unix_s();
        if (ahead_s > 1.5 * hold_s)
            job_set_planned(job, "begin", eligible_s);
        if (worker_backlog(cluster->slurm) >= (is_shut ? COMMANDS_PER_STEP : IDS_PER_COMMAND))
            continue;
        if (!is_shut && now_s > cluster->recovered_s) {
            hold_release(cluster, job, 0);
        } else if (ahead_s < hold_s / 2 && now_s - job->held_since_s > hold_s / 4 &&
                   job_planned(job, "begin") < unix_s() + hold_s) {
            job->held_since_s = now_s;
            json_object_set(ids, job->id, json_true());
        }
        if (json_object_size(ids) == IDS_PER_COMMAND)
            renew(cluster, ids);
    }
    renew(cluster, ids);
}
