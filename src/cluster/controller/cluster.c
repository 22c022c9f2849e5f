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

void cluster_set_warning(char **warning, char *message)
{
    if (message && g_strcmp0(message, *warning) != 0)
        cluster_log("%s", message);
    g_free(*warning);
    *warning = message;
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
                      .reported_s = -INFINITY,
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
    return steady_s() - node->reported_s > cluster->leases.lease_s;
}

/* A node that still reports is not off, whatever Slurm thinks. One that Slurm is waking is still
 * off while joulery-boot waits for the power to boot it. */
gboolean cluster_node_is_off(const Cluster *cluster, const ClusterNode *node)
{
    gboolean awaits_power = node->state == SLURM_NODE_WAKING && cluster->config->resume_program;
    return (node->state == SLURM_NODE_ASLEEP || awaits_power) && !node->is_booting &&
           cluster_node_is_silent(cluster, node) &&
           steady_s() - cluster->polled_s < cluster->leases.lease_s;
}

gboolean cluster_node_has_jobs(const ClusterNode *node)
{
    return node->job || node->job_ids[0];
}

gboolean cluster_node_is_working(const ClusterNode *node)
{
    return node->job_ids[0] || (node->job && !job_is(node->job, SLURM_JOB_CONFIGURING));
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
    json_decref(attempt->records);
    json_decref(attempt->labels);
    json_decref(attempt->settings);
    g_clear_pointer(&attempt->nodes, g_ptr_array_unref);
}

void job_start_attempt(ClusterJob *job)
{
    clear_attempt(&job->attempt);
    job->attempt = (JobAttempt){.records = json_object(),
                                .labels = json_object(),
                                .settings = json_object(),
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
    *job = (ClusterJob){.id = g_strdup(id), .plan = job_plan_parse(NULL), .speed = 1};
    job_start_attempt(job);
    g_hash_table_insert(cluster->jobs, job->id, job);
    return job;
}

void job_free(gpointer data)
{
    ClusterJob *job = data;
    clear_attempt(&job->attempt);
    slurm_job_row_free(job->row);
    json_decref(job->options.all);
    g_free(job->energy);
    g_free(job->advice);
    g_free(job->id);
    g_free(job);
}

gboolean job_is(const ClusterJob *job, SlurmJobState state)
{
    return state == (job->row ? job->row->state : SLURM_JOB_UNLISTED);
}

gboolean job_is_running(const ClusterJob *job)
{
    if (!job->row)
        return json_object_size(job->attempt.records) > 0;
    return job_is(job, SLURM_JOB_RUNNING) || job_is(job, SLURM_JOB_CONFIGURING) ||
           job_is(job, SLURM_JOB_PAUSED);
}

uid_t job_uid(const ClusterJob *job)
{
    if (job->row)
        return (uid_t)job->row->uid;
    const json_t *record = json_object_iter_value(json_object_iter(job->attempt.records));
    const json_t *uid = json_object_get(record, "uid");
    return json_is_number(uid) ? (uid_t)json_number_value(uid) : (uid_t)-1;
}

void job_take_options(ClusterJob *job, const char *text)
{
    ClusterJobOptions *options = &job->options;
    if (options->all || !text || !*text)
        return;
    options->all = energy_options_parse(text);
    options->tag = json_get_string(options->all, "tag", NULL);
    options->profile = json_get_string(options->all, "profile", options->tag);
    if (!energy_options_restart_s(options->all, &options->restart_s, NULL))
        options->restart_s = 0;
}

gboolean job_is_moldable(const ClusterJob *job)
{
    return job->plan.max_nodes > job->plan.min_nodes;
}

json_t *job_comment_word(const ClusterJob *job)
{
    g_autofree char *plan = job_plan_format(&job->plan);
    g_autofree char *planned =
        admin_comment_set(job->row ? job->row->admin_comment : NULL, COMMENT_PLAN, plan);
    g_autofree char *with_energy =
        job->energy ? admin_comment_set(planned, COMMENT_ENERGY, job->energy) : NULL;
    return json_sprintf("AdminComment=%s", with_energy ? with_energy : planned);
}
