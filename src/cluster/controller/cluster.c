#include "cluster/controller/cluster.h"

#include <math.h>
#include <string.h>

#include "cluster/controller/slurm.h"
#include "plan/tags/energy_options.h"

double utc_offset_s(void)
{
    time_t now = time(NULL);
    struct tm local;
    return (double)localtime_r(&now, &local)->tm_gmtoff;
}

void cluster_log(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "joulery cluster: %s\n", message);
}

void cluster_set_trouble(char **trouble, char *message)
{
    if (message && g_strcmp0(message, *trouble) != 0)
        cluster_log("%s", message);
    g_free(*trouble);
    *trouble = message;
}

void cluster_update(Cluster *cluster, json_t *words, WorkDone done, gpointer data)
{
    json_array_insert_new(words, 0, json_string("update"));
    json_array_insert_new(words, 0, json_string("scontrol"));
    worker_push(cluster->slurm, slurm_command, words, done, data);
}

ClusterJob *cluster_updated_job(const Cluster *cluster, const json_t *words)
{
    const char *word = json_string_value(json_array_get(words, 2));
    return g_hash_table_lookup(cluster->jobs, word + strlen("job="));
}

static ClusterNode *add_node(Cluster *cluster, const char *name)
{
    ClusterNode *node = g_new(ClusterNode, 1);
    int rack = GPOINTER_TO_INT(g_hash_table_lookup(cluster->config->rack_of, name));
    *node =
        (ClusterNode){.leased = {.rack = rack, .wanted_w = INFINITY, .wanted_fallback_w = INFINITY},
                      .name = g_strdup(name),
                      .saved_fallback_w = INFINITY,
                      .heard_s = -INFINITY,
                      .cap_w = INFINITY,
                      .temperature_c = NAN,
                      .job_ids = g_new0(char *, 1),
                      .idle_since_s = steady_s(),
                      .changed_s = -INFINITY,
                      .boot_asked_s = -INFINITY};
    g_hash_table_insert(cluster->nodes, node->name, node);
    cluster->division.is_wanted = TRUE;
    return node;
}

ClusterNode *cluster_recover_node(Cluster *cluster, const char *name, double fallback_w)
{
    ClusterNode *node = add_node(cluster, name);
    node->saved_fallback_w = fallback_w;
    leases_recover(&cluster->leases, &node->leased, fallback_w, cluster->recovered_s, steady_s());
    return node;
}

ClusterNode *cluster_node(Cluster *cluster, const char *name)
{
    ClusterNode *node = g_hash_table_lookup(cluster->nodes, name);
    if (node)
        return node;
    if (steady_s() < cluster->recovered_s)
        return cluster_recover_node(cluster, name, INFINITY);
    node = add_node(cluster, name);
    leases_add(&cluster->leases, &node->leased, steady_s());
    return node;
}

gboolean cluster_node_is_silent(const Cluster *cluster, const ClusterNode *node)
{
    return steady_s() - node->heard_s > cluster->leases.lease_s;
}

/* One that was told to sleep and still reports is not off, whatever Slurm thinks. */
gboolean cluster_node_is_off(const Cluster *cluster, const ClusterNode *node)
{
    gboolean is_held_back = node->state == SLURM_NODE_WAKING && cluster->config->resume_program;
    return (node->state == SLURM_NODE_ASLEEP || is_held_back) && !node->is_booting &&
           cluster_node_is_silent(cluster, node) &&
           steady_s() - cluster->polled_s < cluster->leases.lease_s;
}

gboolean cluster_node_has_jobs(const ClusterNode *node)
{
    return node->job || node->job_ids[0];
}

gboolean cluster_node_is_working(const ClusterNode *node)
{
    return node->job_ids[0] || (node->job && !job_is(node->job, "CONFIGURING"));
}

gboolean cluster_node_is_usable(const ClusterNode *node)
{
    return node->job || (!node->is_drained && node->state != SLURM_NODE_UNLISTED &&
                         node->state != SLURM_NODE_DOWN);
}

void partition_free(gpointer data)
{
    g_ptr_array_unref(((Partition *)data)->nodes);
    g_free(data);
}

static void clear_attempt(JobAttempt *attempt)
{
    json_decref(attempt->parts);
    json_decref(attempt->labels);
    json_decref(attempt->orders);
    g_clear_pointer(&attempt->nodes, g_ptr_array_unref);
}

void job_start_attempt(ClusterJob *job)
{
    clear_attempt(&job->attempt);
    job->attempt = (JobAttempt){.parts = json_object(),
                                .labels = json_object(),
                                .orders = json_object(),
                                .nodes = g_ptr_array_new(),
                                .seen_s = steady_s(),
                                .slowdown = 1};
}

ClusterJob *cluster_job(Cluster *cluster, const char *id)
{
    ClusterJob *job = g_hash_table_lookup(cluster->jobs, id);
    if (job)
        return job;
    job = g_new(ClusterJob, 1);
    *job = (ClusterJob){.id = g_strdup(id), .speed = 1};
    job_start_attempt(job);
    g_hash_table_insert(cluster->jobs, job->id, job);
    return job;
}

void job_free(gpointer data)
{
    ClusterJob *job = data;
    clear_attempt(&job->attempt);
    json_decref(job->row);
    json_decref(job->wishes);
    json_decref(job->plan);
    g_free(job->energy);
    g_free(job->advice);
    g_free(job->id);
    g_free(job);
}

gboolean job_is(const ClusterJob *job, const char *state)
{
    return strcmp(slurm_text(job->row, "State"), state) == 0;
}

gboolean job_is_running(const ClusterJob *job)
{
    static const char *const states[] = {"RUNNING",  "CONFIGURING", "SUSPENDED", "STOPPED",
                                         "RESIZING", "SIGNALING",   NULL};
    return job->row ? g_strv_contains(states, slurm_text(job->row, "State"))
                    : json_object_size(job->attempt.parts) > 0;
}

uid_t job_uid(const ClusterJob *job)
{
    const json_t *part = json_object_iter_value(json_object_iter(job->attempt.parts));
    return (uid_t)(job->row ? slurm_number(job->row, "UserID") : json_get_number(part, "uid"));
}

double job_planned(const ClusterJob *job, const char *key)
{
    return slurm_number(job->plan, key);
}

void job_set_planned(ClusterJob *job, const char *key, double value)
{
    if (!job->plan)
        job->plan = json_object();
    json_object_set_new(job->plan, key, json_sprintf("%.0f", value));
}

json_t *job_comment_word(const ClusterJob *job)
{
    g_autofree char *plan = job->plan ? energy_options_format(job->plan) : NULL;
    const char *before = slurm_text(job->row, "admin_comment");
    g_autofree char *planned =
        plan ? slurm_comment_set(before, "joulery_plan", plan) : g_strdup(before);
    g_autofree char *after =
        job->energy ? slurm_comment_set(planned, "energy_j", job->energy) : g_strdup(planned);
    return json_sprintf("AdminComment=%s", after);
}
