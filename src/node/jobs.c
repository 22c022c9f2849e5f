#include "node/jobs.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/protocol/client.h"
#include "base/protocol/reply.h"
#include "base/users.h"
#include "node/node_job.h"
#include "node/spool.h"

#define FLUSH_PERIOD_NS NS_PER_S
#define CONTROLLER_TIMEOUT_NS (2 * NS_PER_S)
#define WAIT_POLL_MS 20

/* A job whose settings arrive later than this after its start is flagged. */
#define LATE_NS (5 * NS_PER_S)

struct Jobs {
    Node *node;
    char *spool;
    NodeJob *running; /* a list */
    int agent_fd;     /* the agent's connection, or -1 */
    guint wait_timer;
    int64_t flushed_ns, awake_ns, slept_ns;
    gint64 epoch_us;
    double counted_j; /* the node's energy */
    double ended_j;   /* the shares of the jobs that have ended */
};

#define FOR_EACH_NODE_JOB(jobs, job)                                                               \
    for (NodeJob * (job) = (jobs)->running; (job); (job) = (job)->next)

static NodeJob *find(const Jobs *jobs, const char *id)
{
    FOR_EACH_NODE_JOB (jobs, job) {
        if (strcmp(job->id, id) == 0)
            return job;
    }
    return NULL;
}

static void tell_agent(Jobs *jobs)
{
    if (jobs->agent_fd >= 0)
        reply_send(jobs->agent_fd, json_object(), -1);
}

static void feed(gpointer data, int channel, const Reading *reading)
{
    FOR_EACH_NODE_JOB ((Jobs *)data, job)
        meter_feed(job->meter, channel, reading);
}

/* Each job's share is computed separately, so they are scaled down if they add up to over 1. */
static void flush(Jobs *jobs, int64_t now_ns)
{
    Monitor *monitor = jobs->node->monitor;
    FOR_EACH_NODE_JOB (jobs, job)
        node_job_weigh(job, monitor, now_ns);
    for (guint i = 0; i < monitor_channels(monitor)->len; i++) {
        double sum = 0;
        FOR_EACH_NODE_JOB (jobs, job)
            sum += run_writer_weights(job->writer)[i];
        FOR_EACH_NODE_JOB (jobs, job)
            run_writer_weights(job->writer)[i] /= MAX(sum, 1);
    }
    FOR_EACH_NODE_JOB (jobs, job)
        run_writer_flush(job->writer, now_ns);
    jobs->flushed_ns = now_ns;
}

static void on_sample(gpointer data, gboolean was_held_up)
{
    Jobs *jobs = data;
    int64_t now_ns = monitor_sampled_ns(jobs->node->monitor);
    jobs->counted_j = monitor_energy_j(jobs->node->monitor);
    FOR_EACH_NODE_JOB (jobs, job) {
        if (was_held_up)
            meter_resume(job->meter, now_ns, 0);
        node_job_sample(job, now_ns);
    }
    if (jobs->running && now_ns - jobs->flushed_ns >= FLUSH_PERIOD_NS)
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

/* A record has one set of channels, so each job goes on in a further one. */
static void before_reopening(gpointer data, const char *change)
{
    Jobs *jobs = data;
    catch_up(jobs);
    FOR_EACH_NODE_JOB (jobs, job)
        node_job_end_record(job, jobs->node->monitor, change);
}

static void after_reopening(gpointer data)
{
    Jobs *jobs = data;
    FOR_EACH_NODE_JOB (jobs, job) {
        node_job_begin_record(job, jobs->node->monitor, jobs->spool);
        run_writer_flush(job->writer, job->start_ns);
    }
    if (jobs->running)
        tell_agent(jobs);
}

static void reply_to(int *waiter, json_t *reply)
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
    FOR_EACH_NODE_JOB (jobs, job) {
        gboolean has_answer = job->has_settings || now_ns >= job->start_deadline_ns;
        if (job->start_waiter >= 0 && has_answer && node_can_run_jobs(jobs->node) &&
            !is_newly_awake(jobs, now_ns)) {
            reply_to(&job->start_waiter, json_object());
            job->released_ns = now_ns;
        }
        if (job->report_waiter >= 0 && now_ns >= job->report_deadline_ns)
            reply_to(&job->report_waiter, json_pack("{so}", "record", node_job_snapshot(job)));
        is_waiting |= job->start_waiter >= 0 || job->report_waiter >= 0;
    }
    if (is_waiting && !jobs->wait_timer)
        jobs->wait_timer = g_timeout_add(WAIT_POLL_MS, on_wait_timer, jobs);
}

static NodeJob *add(Jobs *jobs, json_t *description)
{
    jobs->node->n_jobs++;
    node_update(jobs->node, NULL);
    catch_up(jobs);
    NodeJob *job = node_job_start(jobs->node->monitor, jobs->spool, description);
    job->part = json_get_number(description, "part");
    job->next = jobs->running;
    jobs->running = job;
    run_writer_flush(job->writer, job->start_ns);
    return job;
}

static void release_lease(NodeJob *job)
{
    g_autoptr(json_t) outcome = job->lease ? lease_release(g_steal_pointer(&job->lease)) : NULL;
    size_t i = 0;
    const json_t *flag = NULL;
    json_array_foreach (json_object_get(outcome, "flags"), i, flag)
        run_writer_flag(job->writer, flag_code(flag), flag_message(flag));
    json_object_set(job->record, "delivered_mhz", json_object_get(outcome, "delivered_mhz"));
    if (json_get_number(outcome, "disturbances") > 0)
        run_writer_flag(job->writer, FLAG_SETTING_DISTURBED,
                        "something else changed the settings (tuned, thermald or the BMC?)");
}

static void ask_to_resize(const Jobs *jobs, const NodeJob *job, gboolean is_wanted)
{
    g_autofree char *path = daemon_resize_path(sysroot_folder(jobs->node->root), job->id);
    if (is_wanted)
        close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
    else
        unlink(path);
}

static void end_job(Jobs *jobs, NodeJob *job, gboolean is_complete)
{
    catch_up(jobs);
    release_lease(job);
    ask_to_resize(jobs, job, FALSE);
    if (!job->has_settings && *json_get_string(job->record, "wishes", ""))
        run_writer_flag(job->writer, FLAG_SETTING_REFUSED,
                        "the controller did not answer, so the job ran at the node's defaults");
    reply_to(&job->start_waiter, json_object());
    reply_to(&job->report_waiter, json_object());
    jobs->node->n_slurm_clocks -= job->has_slurm_clock;
    NodeJob **link = &jobs->running;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    jobs->ended_j += node_job_end(job, jobs->node->monitor, is_complete);
    jobs->node->n_jobs--;
    node_update(jobs->node, NULL);
}

static json_t *start_job(Jobs *jobs, const Request *request, int connection)
{
    const JobFields *fields = &request->job;
    /* A job that is here already was requeued, and its epilog was missed. */
    if (find(jobs, fields->id))
        end_job(jobs, find(jobs, fields->id), TRUE);
    node_update_devices(jobs->node);
    double cpus = monitor_sensors(jobs->node->monitor)->machine.cpus;
    g_autoptr(json_t) description = json_pack(
        "{ss sI so sf so* so*}", "job_id", fields->id, "uid", (json_int_t)fields->uid, "wishes",
        json_text(fields->energy_options), "part", MIN(1, fields->n_cpus / cpus), "gpus",
        request->has_gpus ? json_text(request->gpus) : NULL, "expected_nodes",
        *fields->nodes ? json_text(fields->nodes) : NULL);
    NodeJob *job = add(jobs, description);
    if (fields->pid > 0)
        node_job_start_step(job, "", fields->pid, job->start_ns);
    tell_agent(jobs);

    job->start_waiter = fcntl(connection, F_DUPFD_CLOEXEC, 0);
    job->start_deadline_ns =
        job->start_ns +
        (*fields->energy_options && jobs->agent_fd >= 0 ? CONTROLLER_TIMEOUT_NS : 0);
    jobs_recheck(jobs);
    return NULL;
}

/* Slurm is about to set the clock for this step, and to restore what it finds. */
static void leave_clock_to_slurm(Jobs *jobs, NodeJob *job)
{
    if (job->lease && lease_drop_clock(job->lease))
        run_writer_flag(job->writer, FLAG_SETTING_LOST,
                        "a step gave --cpu-freq, which takes the place of the job's clock");
    jobs->node->n_slurm_clocks += !job->has_slurm_clock;
    job->has_slurm_clock = TRUE;
}

static gboolean try_settings(Jobs *jobs, NodeJob *job, const Settings *settings,
                             const char *refusal, GError **error)
{
    ClientRights rights = {.refusal = refusal};
    Request own = request_new(REQUEST_APPLY);
    own.settings = *settings;
    if (job->has_slurm_clock)
        own.settings.values[CONTROL_FREQ] = own.settings.values[CONTROL_GOVERNOR] = 0;
    if (settings_are_empty(&own.settings))
        return TRUE;
    if (!(job->lease = lease_grant(jobs->node, &rights, &own, error)))
        return FALSE;
    if (job->released_ns > 0 && clock_now_ns() - job->released_ns > LATE_NS)
        run_writer_flag(job->writer, FLAG_SETTING_LOST,
                        "the controller answered late, so the job began at the node's defaults");
    g_autoptr(json_t) granted = lease_describe(job->lease);
    return json_object_update(job->record, granted) == 0;
}

/* Tries the user's settings first, within the site's rules. If they are refused, the job gets the
 * site's settings. It runs in either case. */
static void apply_job_settings(Jobs *jobs, NodeJob *job, const Request *request)
{
    const JobFields *fields = &request->job;
    if (fields->n_node_cpus > 0) {
        job->part = MIN(1, (double)fields->n_cpus / fields->n_node_cpus);
        json_object_set_new(job->record, "part", json_real(job->part));
    }
    if (fields->attempt > 0)
        json_object_set_new(job->record, "attempt", json_integer(fields->attempt));
    run_writer_save_soon(job->writer);

    const DaemonConfig *rules = &jobs->node->rules;
    uid_t uid = (uid_t)json_get_number(job->record, "uid");
    gboolean is_allowed = uid == 0 || users_list_has(rules->job_users, uid) ||
                          users_list_has(rules->machine_users, uid);
    const char *sharing =
        job->part < 1 ? "the job shares the node (submit it with --exclusive)" : NULL;
    g_autoptr(GError) error = NULL;
    if (settings_are_empty(&request->settings) ||
        !try_settings(jobs, job, &request->settings, is_allowed ? sharing : RIGHTS_NOT_LISTED,
                      &error))
        try_settings(jobs, job, &fields->site_settings, sharing, NULL);
    if (error)
        run_writer_flag(job->writer, FLAG_SETTING_REFUSED, error->message);
    job->has_settings = TRUE;
    jobs_recheck(jobs);
}

static json_t *handle_for_job(Jobs *jobs, NodeJob *job, const Request *request, int connection)
{
    const JobFields *fields = &request->job;
    switch (request->type) {
    case REQUEST_STEP_START:
        node_job_start_step(job, fields->step, fields->pid, catch_up(jobs));
        if (job->part == 0)
            job->part = MIN(1, (double)fields->n_cpus / job->job_share.share.cpus);
        if (fields->sets_clock)
            leave_clock_to_slurm(jobs, job);
        break;
    case REQUEST_STEP_END:
        node_job_end_step(job, fields->step, catch_up(jobs));
        tell_agent(jobs);
        break;
    case REQUEST_JOB_REPORT:
        reply_to(&job->report_waiter, json_object());
        job->report_waiter = fcntl(connection, F_DUPFD_CLOEXEC, 0);
        job->report_deadline_ns =
            catch_up(jobs) + (jobs->agent_fd >= 0 ? CONTROLLER_TIMEOUT_NS : 0);
        tell_agent(jobs);
        jobs_recheck(jobs);
        return NULL;
    case REQUEST_JOB_TOTAL:
        reply_to(&job->report_waiter,
                 json_pack("{so sf si}", "record", node_job_snapshot(job), "job_energy_j",
                           fields->energy_j, "nodes", (int)fields->n_nodes));
        break;
    case REQUEST_JOB_RESIZE:
        ask_to_resize(jobs, job, fields->n_nodes > 0);
        break;
    case REQUEST_JOB_SETTINGS:
        if (!job->has_settings)
            apply_job_settings(jobs, job, request);
        break;
    default:
        monitor_update_sensors(jobs->node->monitor, FALSE);
        if (fields->exit_status >= 0)
            json_object_set_new(job->record, "exit_status", json_integer(fields->exit_status));
        end_job(jobs, job, TRUE);
        tell_agent(jobs);
    }
    return json_object();
}

json_t *jobs_handle(Jobs *jobs, const Request *request, int connection, int *trace)
{
    NodeJob *job = find(jobs, request->job.id);
    switch (request->type) {
    case REQUEST_JOB_START:
        return start_job(jobs, request, connection);
    case REQUEST_WATCH:
        reply_to(&jobs->agent_fd, json_object());
        jobs->agent_fd = fcntl(connection, F_DUPFD_CLOEXEC, 0);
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
    json_t *reply = job ? handle_for_job(jobs, job, request, connection) : json_object();
    if (request->type == REQUEST_JOB_STOP)
        json_object_set_new(reply, "damage", json_text(jobs->node->knob_set->restore_error));
    return reply;
}

void jobs_describe(Jobs *jobs, json_t *status)
{
    json_t *running = json_array();
    double jobs_j = jobs->ended_j;
    int64_t now_ns = jobs->running ? catch_up(jobs) : monitor_sampled_ns(jobs->node->monitor);
    FOR_EACH_NODE_JOB (jobs, job) {
        json_t *snapshot = node_job_snapshot(job);
        json_object_set_new(snapshot, "wants_total", json_boolean(job->report_waiter >= 0));
        json_array_append_new(running, snapshot);
        jobs_j += node_job_energy_j(job, now_ns);
    }
    json_object_set_new(status, "jobs", running);
    json_object_set_new(status, "meter",
                        json_pack("{sI sf sf}", "since_unix_us", (json_int_t)jobs->epoch_us,
                                  "energy_j", jobs->counted_j, "jobs_j", jobs_j));
}

gboolean jobs_need_settings(const Jobs *jobs)
{
    FOR_EACH_NODE_JOB (jobs, job) {
        if (!job->has_settings)
            return TRUE;
    }
    return FALSE;
}

static void resume(Jobs *jobs, const json_t *record)
{
    g_autoptr(json_t) description = node_job_description(record);
    add(jobs, description)->is_resumed = TRUE;
}

Jobs *jobs_open(Node *node)
{
    Jobs *jobs = g_new(Jobs, 1);
    int64_t now_ns = clock_now_ns();
    *jobs = (Jobs){.node = node,
                   .spool = g_build_filename(node->rules.state_folder, "spool", NULL),
                   .running = NULL,
                   .agent_fd = -1,
                   .awake_ns = now_ns,
                   .slept_ns = now_ns - clock_awake_ns(),
                   .epoch_us = g_get_real_time()};
    monitor_listen(node->monitor, (MonitorListener){.on_reading = feed,
                                                    .after_sample = on_sample,
                                                    .before_reopening = before_reopening,
                                                    .after_reopening = after_reopening,
                                                    .data = jobs});
    g_autoptr(json_t) unfinished = spool_recover(jobs->spool);
    for (size_t i = 0; i < json_array_size(unfinished); i++)
        resume(jobs, json_array_get(unfinished, i));
    return jobs;
}

void jobs_close(Jobs *jobs)
{
    while (jobs->running)
        end_job(jobs, jobs->running, FALSE);
    monitor_listen(jobs->node->monitor, (MonitorListener){0});
    g_clear_handle_id(&jobs->wait_timer, g_source_remove);
    reply_to(&jobs->agent_fd, json_object());
    g_free(jobs->spool);
    g_free(jobs);
}
