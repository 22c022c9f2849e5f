#include "control/jobs.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/users.h"
#include "control/spool.h"
#include "control/tenancy.h"
#include "wire/client.h"
#include "wire/reply.h"

#define FLUSH_PERIOD_NS NS_PER_S
#define ANSWER_PATIENCE_NS (2 * NS_PER_S)
#define WAIT_POLL_MS 20

/* Settings that come later than this into a job did not shape all of it. */
#define LATE_NS (5 * NS_PER_S)

struct Jobs {
    Node *node;
    char *spool;
    Tenancy *tenancies; /* a list */
    int watcher;        /* the agent's connection, or -1 */
    guint wait_timer;
    int64_t flushed_ns, awake_ns, slept_ns;
    gint64 epoch_us;
    double counted_j; /* by the node */
    double ended_j;   /* the shares of the jobs that have ended */
};

#define FOR_EACH_TENANCY(jobs, tenancy)                                                            \
    for (Tenancy * (tenancy) = (jobs)->tenancies; (tenancy); (tenancy) = (tenancy)->next)

static Tenancy *find(const Jobs *jobs, const char *id)
{
    FOR_EACH_TENANCY (jobs, tenancy) {
        if (strcmp(tenancy->id, id) == 0)
            return tenancy;
    }
    return NULL;
}

static void tell_agent(Jobs *jobs)
{
    if (jobs->watcher >= 0)
        reply_send(jobs->watcher, json_object(), -1);
}

static void feed(gpointer data, int channel, const Reading *reading)
{
    FOR_EACH_TENANCY ((Jobs *)data, tenancy)
        meter_feed(tenancy->meter, channel, reading);
}

/* Each job's share is worked out alone, so together they are scaled to fit the node. */
static void flush(Jobs *jobs, int64_t now_ns)
{
    Monitor *monitor = jobs->node->monitor;
    FOR_EACH_TENANCY (jobs, tenancy)
        tenancy_weigh(tenancy, monitor, now_ns);
    for (guint i = 0; i < monitor_channels(monitor)->len; i++) {
        double sum = 0;
        FOR_EACH_TENANCY (jobs, tenancy)
            sum += run_writer_weights(tenancy->writer)[i];
        FOR_EACH_TENANCY (jobs, tenancy)
            run_writer_weights(tenancy->writer)[i] /= MAX(sum, 1);
    }
    FOR_EACH_TENANCY (jobs, tenancy)
        run_writer_flush(tenancy->writer, now_ns);
    jobs->flushed_ns = now_ns;
}

static void on_sample(gpointer data, gboolean was_held_up)
{
    Jobs *jobs = data;
    int64_t now_ns = monitor_sampled_ns(jobs->node->monitor);
    jobs->counted_j = monitor_energy_j(jobs->node->monitor);
    FOR_EACH_TENANCY (jobs, tenancy) {
        if (was_held_up)
            meter_resume(tenancy->meter, now_ns, 0);
        tenancy_sample(tenancy, now_ns);
    }
    if (jobs->tenancies && now_ns - jobs->flushed_ns >= FLUSH_PERIOD_NS)
        flush(jobs, now_ns);
}

/* Brings every job up to the present, before the set of jobs or steps changes. */
static int64_t catch_up(Jobs *jobs)
{
    monitor_sample_now(jobs->node->monitor);
    int64_t now_ns = monitor_sampled_ns(jobs->node->monitor);
    if (jobs->flushed_ns != now_ns)
        flush(jobs, now_ns);
    return now_ns;
}

static void answer(int *waiter, json_t *reply)
{
    if (*waiter < 0) {
        json_decref(reply);
        return;
    }
    reply_send(*waiter, reply, -1);
    close(*waiter);
    *waiter = -1;
}

static gboolean is_newly_awake(Jobs *jobs, int64_t now_ns)
{
    int64_t slept_ns = now_ns - clock_awake_ns();
    if (slept_ns - jobs->slept_ns > NS_PER_S)
        jobs->awake_ns = now_ns;
    jobs->slept_ns = slept_ns;
    return ns_to_s(now_ns - jobs->awake_ns) < jobs->node->rules.safe_s;
}

static gboolean on_wait_timer(gpointer data)
{
    Jobs *jobs = data;
    jobs->wait_timer = 0;
    jobs_recheck(jobs);
    return G_SOURCE_REMOVE;
}

void jobs_recheck(Jobs *jobs)
{
    int64_t now_ns = clock_now_ns();
    gboolean is_waiting = FALSE;
    FOR_EACH_TENANCY (jobs, tenancy) {
        gboolean has_answer = tenancy->is_steered || now_ns >= tenancy->start_deadline_ns;
        if (tenancy->start_waiter >= 0 && has_answer && node_can_run_jobs(jobs->node) &&
            !is_newly_awake(jobs, now_ns)) {
            answer(&tenancy->start_waiter, json_object());
            tenancy->released_ns = now_ns;
        }
        if (tenancy->report_waiter >= 0 && now_ns >= tenancy->report_deadline_ns)
            answer(&tenancy->report_waiter, json_pack("{so}", "record", tenancy_snapshot(tenancy)));
        is_waiting |= tenancy->start_waiter >= 0 || tenancy->report_waiter >= 0;
    }
    if (is_waiting && !jobs->wait_timer)
        jobs->wait_timer = g_timeout_add(WAIT_POLL_MS, on_wait_timer, jobs);
}

static Tenancy *add(Jobs *jobs, json_t *description)
{
    jobs->node->n_jobs++;
    node_update(jobs->node, NULL);
    catch_up(jobs);
    Tenancy *tenancy = tenancy_start(jobs->node->monitor, jobs->spool, description);
    tenancy->part = json_get_number(description, "part");
    tenancy->next = jobs->tenancies;
    jobs->tenancies = tenancy;
    run_writer_flush(tenancy->writer, tenancy->start_ns);
    return tenancy;
}

static void release(Tenancy *tenancy)
{
    int disturbances = tenancy->lease ? lease_release(g_steal_pointer(&tenancy->lease)) : 0;
    if (disturbances > 0)
        run_writer_flag(tenancy->writer, "setting-disturbed",
                        "something else changed the settings (tuned, thermald or the BMC?)");
}

static void ask_to_resize(const Jobs *jobs, const Tenancy *tenancy, gboolean is_wanted)
{
    g_autofree char *path = daemon_resize_path(sysroot_folder(jobs->node->root), tenancy->id);
    if (is_wanted)
        close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
    else
        unlink(path);
}

static void drop(Jobs *jobs, Tenancy *tenancy, gboolean is_complete)
{
    catch_up(jobs);
    release(tenancy);
    ask_to_resize(jobs, tenancy, FALSE);
    if (!tenancy->is_steered && *json_get_string(tenancy->record, "wishes", ""))
        run_writer_flag(tenancy->writer, "setting-refused",
                        "the controller did not answer, so the job ran at the node's defaults");
    answer(&tenancy->start_waiter, json_object());
    answer(&tenancy->report_waiter, json_object());
    jobs->node->n_yields -= tenancy->yields;
    Tenancy **link = &jobs->tenancies;
    while (*link != tenancy)
        link = &(*link)->next;
    *link = tenancy->next;
    jobs->ended_j += tenancy_end(tenancy, jobs->node->monitor, is_complete);
    jobs->node->n_jobs--;
    node_update(jobs->node, NULL);
}

static json_t *start_job(Jobs *jobs, const Request *request, int connection)
{
    const JobFields *job = &request->job;
    /* A job that is here already was requeued, and its epilog was missed. */
    if (find(jobs, job->id))
        drop(jobs, find(jobs, job->id), TRUE);
    double cpus = monitor_sensors(jobs->node->monitor)->machine.cpus;
    g_autoptr(json_t) description =
        json_pack("{ss sI so sf so* so*}", "job_id", job->id, "uid", (json_int_t)job->uid, "wishes",
                  json_text(job->wishes), "part", MIN(1, job->n_cpus / cpus), "gpus",
                  request->has_gpus ? json_text(request->gpus) : NULL, "expected_nodes",
                  *job->nodes ? json_text(job->nodes) : NULL);
    Tenancy *tenancy = add(jobs, description);
    if (job->pid > 0)
        tenancy_start_step(tenancy, "", job->pid, tenancy->start_ns);
    tell_agent(jobs);

    tenancy->start_waiter = fcntl(connection, F_DUPFD_CLOEXEC, 0);
    tenancy->start_deadline_ns =
        tenancy->start_ns + (*job->wishes && jobs->watcher >= 0 ? ANSWER_PATIENCE_NS : 0);
    jobs_recheck(jobs);
    return NULL;
}

/* Slurm is about to set the clock for this step, and to restore what it finds. */
static void yield_clock(Jobs *jobs, Tenancy *tenancy)
{
    if (tenancy->lease && lease_drop_clock(tenancy->lease))
        run_writer_flag(tenancy->writer, "setting-lost",
                        "a step gave --cpu-freq, which takes the place of the job's clock");
    jobs->node->n_yields += !tenancy->yields;
    tenancy->yields = TRUE;
}

static gboolean try_settings(Jobs *jobs, Tenancy *tenancy, const Settings *settings,
                             const char *refusal, GError **error)
{
    Claim claim = {.refusal = refusal};
    Request own = request_new(REQUEST_APPLY);
    own.settings = *settings;
    if (tenancy->yields)
        own.settings.values[CONTROL_FREQ] = own.settings.values[CONTROL_GOVERNOR] = 0;
    if (settings_are_empty(&own.settings))
        return TRUE;
    if (!(tenancy->lease = lease_grant(jobs->node, &claim, &own, error)))
        return FALSE;
    if (tenancy->released_ns > 0 && clock_now_ns() - tenancy->released_ns > LATE_NS)
        run_writer_flag(tenancy->writer, "setting-lost",
                        "the controller answered late, so the job began at the node's defaults");
    g_autoptr(json_t) granted = lease_describe(tenancy->lease);
    return json_object_update(tenancy->record, granted) == 0;
}

/* What the user asked for is tried first, within the site's rules. Failing that the job gets the
 * site's own choice for it, and runs in any case. */
static void steer(Jobs *jobs, Tenancy *tenancy, const Request *request)
{
    const JobFields *job = &request->job;
    if (job->n_node_cpus > 0) {
        tenancy->part = MIN(1, (double)job->n_cpus / job->n_node_cpus);
        json_object_set_new(tenancy->record, "part", json_real(tenancy->part));
    }
    if (job->attempt > 0)
        json_object_set_new(tenancy->record, "attempt", json_integer(job->attempt));
    run_writer_save_soon(tenancy->writer);

    const Rules *rules = &jobs->node->rules;
    uid_t uid = (uid_t)json_get_number(tenancy->record, "uid");
    gboolean is_allowed = uid == 0 || users_list_has(rules->job_users, uid) ||
                          users_list_has(rules->machine_users, uid);
    const char *sharing =
        tenancy->part < 1 ? "the job shares the node (submit it with --exclusive)" : NULL;
    g_autoptr(GError) error = NULL;
    if (settings_are_empty(&request->settings) ||
        !try_settings(jobs, tenancy, &request->settings, is_allowed ? sharing : CLAIM_NOT_LISTED,
                      &error))
        try_settings(jobs, tenancy, &job->site_settings, sharing, NULL);
    if (error)
        run_writer_flag(tenancy->writer, "setting-refused", error->message);
    tenancy->is_steered = TRUE;
    jobs_recheck(jobs);
}

static json_t *handle_for_job(Jobs *jobs, Tenancy *tenancy, const Request *request, int connection)
{
    const JobFields *job = &request->job;
    switch (request->type) {
    case REQUEST_STEP_START:
        tenancy_start_step(tenancy, job->step, job->pid, catch_up(jobs));
        if (tenancy->part == 0)
            tenancy->part = MIN(1, (double)job->n_cpus / tenancy->share.cpus);
        if (job->sets_clock)
            yield_clock(jobs, tenancy);
        break;
    case REQUEST_STEP_END:
        tenancy_end_step(tenancy, job->step, catch_up(jobs));
        tell_agent(jobs);
        break;
    case REQUEST_JOB_REPORT:
        answer(&tenancy->report_waiter, json_object());
        tenancy->report_waiter = fcntl(connection, F_DUPFD_CLOEXEC, 0);
        tenancy->report_deadline_ns =
            catch_up(jobs) + (jobs->watcher >= 0 ? ANSWER_PATIENCE_NS : 0);
        tell_agent(jobs);
        jobs_recheck(jobs);
        return NULL;
    case REQUEST_JOB_TOTAL:
        answer(&tenancy->report_waiter,
               json_pack("{so sf si}", "record", tenancy_snapshot(tenancy), "job_energy_j",
                         job->energy_j, "nodes", (int)job->n_nodes));
        break;
    case REQUEST_JOB_RESIZE:
        ask_to_resize(jobs, tenancy, job->n_nodes > 0);
        break;
    case REQUEST_JOB_STEER:
        if (!tenancy->is_steered)
            steer(jobs, tenancy, request);
        break;
    default:
        if (job->exit_status >= 0)
            json_object_set_new(tenancy->record, "exit_status", json_integer(job->exit_status));
        drop(jobs, tenancy, TRUE);
        tell_agent(jobs);
    }
    return json_object();
}

json_t *jobs_handle(Jobs *jobs, const Request *request, int connection, int *trace)
{
    Tenancy *tenancy = find(jobs, request->job.id);
    switch (request->type) {
    case REQUEST_JOB_START:
        return start_job(jobs, request, connection);
    case REQUEST_WATCH:
        answer(&jobs->watcher, json_object());
        jobs->watcher = fcntl(connection, F_DUPFD_CLOEXEC, 0);
        return NULL;
    case REQUEST_SPOOL_DROP:
        spool_drop(jobs->spool, request->job.id);
        return json_object();
    case REQUEST_SPOOL_NEXT:
        return json_pack("{so*}", "record", spool_next(jobs->spool, trace));
    default:
        break;
    }
    /* An epilog can come without its prolog, after a reboot or a restart. */
    json_t *reply = tenancy ? handle_for_job(jobs, tenancy, request, connection) : json_object();
    if (request->type == REQUEST_JOB_STOP)
        json_object_set_new(reply, "damage", json_text(jobs->node->panel->damage));
    return reply;
}

void jobs_describe(Jobs *jobs, json_t *status)
{
    json_t *running = json_array();
    double jobs_j = jobs->ended_j;
    int64_t now_ns = jobs->tenancies ? catch_up(jobs) : monitor_sampled_ns(jobs->node->monitor);
    FOR_EACH_TENANCY (jobs, tenancy) {
        json_t *snapshot = tenancy_snapshot(tenancy);
        json_object_set_new(snapshot, "wants_total", json_boolean(tenancy->report_waiter >= 0));
        json_array_append_new(running, snapshot);
        jobs_j += tenancy_energy_j(tenancy, now_ns);
    }
    json_object_set_new(status, "jobs", running);
    json_object_set_new(status, "meter",
                        json_pack("{sI sf sf}", "since_unix_us", (json_int_t)jobs->epoch_us,
                                  "energy_j", jobs->counted_j, "jobs_j", jobs_j));
}

gboolean jobs_need_steering(const Jobs *jobs)
{
    FOR_EACH_TENANCY (jobs, tenancy) {
        if (!tenancy->is_steered)
            return TRUE;
    }
    return FALSE;
}

static void resume(Jobs *jobs, const json_t *record)
{
    static const char *const kept[] = {"job_id", "uid",     "wishes",        "part",
                                       "gpus",   "attempt", "expected_nodes"};
    g_autoptr(json_t) description = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        json_object_set(description, kept[i], json_object_get(record, kept[i]));
    add(jobs, description)->is_resumed = TRUE;
}

Jobs *jobs_open(Node *node)
{
    Jobs *jobs = g_new(Jobs, 1);
    int64_t now_ns = clock_now_ns();
    *jobs = (Jobs){node,
                   g_build_filename(node->rules.state_folder, "spool", NULL),
                   NULL,
                   -1,
                   .awake_ns = now_ns,
                   .slept_ns = now_ns - clock_awake_ns(),
                   .epoch_us = g_get_real_time()};
    monitor_listen(node->monitor, feed, on_sample, jobs);
    g_autoptr(json_t) unfinished = spool_recover(jobs->spool);
    for (size_t i = 0; i < json_array_size(unfinished); i++)
        resume(jobs, json_array_get(unfinished, i));
    return jobs;
}

void jobs_close(Jobs *jobs)
{
    while (jobs->tenancies)
        drop(jobs, jobs->tenancies, FALSE);
    monitor_listen(jobs->node->monitor, NULL, NULL, NULL);
    g_clear_handle_id(&jobs->wait_timer, g_source_remove);
    answer(&jobs->watcher, json_object());
    g_free(jobs->spool);
    g_free(jobs);
}
