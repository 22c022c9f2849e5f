#include "cluster/cluster.h"

#include <math.h>
#include <string.h>

#include "cluster/slurm.h"
#include "job/wishes.h"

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

Job *cluster_updated_job(const Cluster *cluster, const json_t *words)
{
    const char *word = json_string_value(json_array_get(words, 2));
    return g_hash_table_lookup(cluster->jobs, word + strlen("job="));
}

static Member *add_member(Cluster *cluster, const char *name)
{
    Member *member = g_new(Member, 1);
    int rack = GPOINTER_TO_INT(g_hash_table_lookup(cluster->charter->rack_of, name));
    *member = (Member){{rack, .wanted_w = INFINITY, .wanted_fallback_w = INFINITY},
                       g_strdup(name),
                       .saved_fallback_w = INFINITY,
                       .heard_s = -INFINITY,
                       .cap_w = INFINITY,
                       .temperature_c = NAN,
                       .job_ids = g_new0(char *, 1),
                       .idle_since_s = steady_s(),
                       .changed_s = -INFINITY,
                       .boot_asked_s = -INFINITY};
    g_hash_table_insert(cluster->members, member->name, member);
    cluster->division.is_wanted = TRUE;
    return member;
}

Member *cluster_recover_member(Cluster *cluster, const char *name, double fallback_w)
{
    Member *member = add_member(cluster, name);
    member->saved_fallback_w = fallback_w;
    leases_recover(&cluster->leases, &member->lessee, fallback_w, cluster->recovered_s, steady_s());
    return member;
}

Member *cluster_member(Cluster *cluster, const char *name)
{
    Member *member = g_hash_table_lookup(cluster->members, name);
    if (member)
        return member;
    if (steady_s() < cluster->recovered_s)
        return cluster_recover_member(cluster, name, INFINITY);
    member = add_member(cluster, name);
    leases_add(&cluster->leases, &member->lessee, steady_s());
    return member;
}

gboolean member_is_silent(const Cluster *cluster, const Member *member)
{
    return steady_s() - member->heard_s > cluster->leases.lease_s;
}

/* One that was told to sleep and still reports is not off, whatever Slurm thinks. */
gboolean member_is_off(const Cluster *cluster, const Member *member)
{
    gboolean is_held_back = member->presence == PRESENCE_WAKING && cluster->charter->resume_program;
    return (member->presence == PRESENCE_ASLEEP || is_held_back) && !member->is_booting &&
           member_is_silent(cluster, member) &&
           steady_s() - cluster->polled_s < cluster->leases.lease_s;
}

gboolean member_has_jobs(const Member *member)
{
    return member->job || member->job_ids[0];
}

gboolean member_is_working(const Member *member)
{
    return member->job_ids[0] || (member->job && !job_is(member->job, "CONFIGURING"));
}

gboolean member_is_usable(const Member *member)
{
    return member->job || (!member->is_drained && member->presence != PRESENCE_UNLISTED &&
                           member->presence != PRESENCE_DOWN);
}

void partition_free(gpointer data)
{
    g_ptr_array_unref(((Partition *)data)->members);
    g_free(data);
}

static void clear_attempt(Attempt *attempt)
{
    json_decref(attempt->parts);
    json_decref(attempt->labels);
    json_decref(attempt->orders);
    g_clear_pointer(&attempt->members, g_ptr_array_unref);
}

void job_start_attempt(Job *job)
{
    clear_attempt(&job->attempt);
    job->attempt = (Attempt){json_object(),     json_object(), json_object(),
                             g_ptr_array_new(), steady_s(),    .slowdown = 1};
}

Job *cluster_job(Cluster *cluster, const char *id)
{
    Job *job = g_hash_table_lookup(cluster->jobs, id);
    if (job)
        return job;
    job = g_new(Job, 1);
    *job = (Job){g_strdup(id), .speed = 1};
    job_start_attempt(job);
    g_hash_table_insert(cluster->jobs, job->id, job);
    return job;
}

void job_free(gpointer data)
{
    Job *job = data;
    clear_attempt(&job->attempt);
    json_decref(job->row);
    json_decref(job->wishes);
    json_decref(job->plan);
    g_free(job->energy);
    g_free(job->advice);
    g_free(job->id);
    g_free(job);
}

gboolean job_is(const Job *job, const char *state)
{
    return strcmp(slurm_text(job->row, "State"), state) == 0;
}

gboolean job_is_running(const Job *job)
{
    static const char *const states[] = {"RUNNING",  "CONFIGURING", "SUSPENDED", "STOPPED",
                                         "RESIZING", "SIGNALING",   NULL};
    return job->row ? g_strv_contains(states, slurm_text(job->row, "State"))
                    : json_object_size(job->attempt.parts) > 0;
}

uid_t job_uid(const Job *job)
{
    const json_t *part = json_object_iter_value(json_object_iter(job->attempt.parts));
    return (uid_t)(job->row ? slurm_number(job->row, "UserID") : json_get_number(part, "uid"));
}

double job_planned(const Job *job, const char *key)
{
    return slurm_number(job->plan, key);
}

void job_set_planned(Job *job, const char *key, double value)
{
    if (!job->plan)
        job->plan = json_object();
    json_object_set_new(job->plan, key, json_sprintf("%.0f", value));
}

json_t *job_comment_word(const Job *job)
{
    g_autofree char *plan = job->plan ? wishes_format(job->plan) : NULL;
    const char *before = slurm_text(job->row, "admin_comment");
    g_autofree char *planned =
        plan ? slurm_comment_set(before, "joulery_plan", plan) : g_strdup(before);
    g_autofree char *after =
        job->energy ? slurm_comment_set(planned, "energy_j", job->energy) : g_strdup(planned);
    return json_sprintf("AdminComment=%s", after);
}
