/* Routes to submit, follow, cancel and delete jobs. */
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "portal/accounts.h"
#include "portal/api.h"
#include "portal/jobs.h"
#include "portal/program.h"
#include "portal/runner/job_folder.h"

#define MAX_LISTED 200

static gboolean is_in_state(const json_t *job, const char *state)
{
    return strcmp(json_get_string(job, "state", ""), state) == 0;
}

json_t *request_job(const PortalRequest *request, json_int_t id, GError **error)
{
    g_autoptr(json_t) job =
        portal_database_one(request->portal->database,
                            "SELECT " JOB_COLUMNS ", name AS user "
                            "FROM jobs JOIN users ON users.id = jobs.user "
                            "WHERE jobs.id = ? AND (jobs.user = ? OR ?)",
                            json_pack("[IIb]", id, row_integer(request->user, "id"),
                                      account_is_lecturer(request->user)),
                            error);
    if (!job || json_object_size(job) > 0)
        return g_steal_pointer(&job);
    http_error(error, HTTP_NOT_FOUND, "you have no submission %lld", id);
    return NULL;
}

static gboolean check_rate_limit(const PortalRequest *request, GError **error)
{
    const Portal *portal = request->portal;
    int wait_s = account_is_lecturer(request->user)
                     ? 0
                     : throttle_take(portal->submissions,
                                     json_get_string(request->user, "name", ""), clock_now_ns());
    return wait_s == 0 || http_error(error, HTTP_TOO_MANY_REQUESTS,
                                     "you may submit %.0f times a minute; try again in %d s",
                                     portal_settings_limit(portal->settings, "per_minute"), wait_s);
}

json_t *api_submit(PortalRequest *request, GError **error)
{
    Portal *portal = request->portal;
    if (queue_obstacle(portal->queue)) {
        http_error(error, HTTP_SERVICE_UNAVAILABLE, "this server runs no code, since %s",
                   queue_obstacle(portal->queue));
        return NULL;
    }
    g_autoptr(json_t) program =
        program_parse(request->body, portal->languages, portal->settings, error);
    if (!program || !program_check_installed(program, portal->languages, error) ||
        !check_rate_limit(request, error))
        return NULL;
    json_int_t id = jobs_add(portal->database, portal->settings, request->user, program, error);
    if (!id)
        return NULL;
    queue_wake(portal->queue);
    return json_pack("{sI}", "id", id);
}

json_t *api_list_jobs(PortalRequest *request, GError **error)
{
    const char *before = http_query(request->http, "before");
    json_int_t below = before ? g_ascii_strtoll(before, NULL, 10) : G_MAXINT64;
    json_t *jobs = portal_database_all(
        request->portal->database,
        "SELECT " JOB_COLUMNS "FROM jobs WHERE user = ? AND id < ? ORDER BY id DESC LIMIT ?",
        json_pack("[IIi]", row_integer(request->user, "id"), below, MAX_LISTED + 1), error);
    gboolean has_more = json_array_remove(jobs, MAX_LISTED) == 0;
    return json_pack("{so sb}", "jobs", jobs, "more", has_more);
}

/* A job that we have given to Slurm is shown as queued until Slurm starts it. */
static void add_stage(json_t *job, const PortalSettings *settings, const char *folder)
{
    g_autoptr(json_t) stage = job_folder_load(folder, JOB_STAGE_FILE);
    gboolean is_pending = !stage && settings->uses_slurm;
    json_object_set_new(job, "stage", json_string(is_pending ? "scheduled" : "starting"));
    json_object_set_new(job, "state", json_string(is_pending ? "queued" : "running"));
    json_object_update(job, stage);
}

json_t *api_get_job(PortalRequest *request, GError **error)
{
    const Portal *portal = request->portal;
    g_autoptr(json_t) job = request_job(request, request->id, error);
    if (!job ||
        (is_in_state(job, "queued") &&
         !jobs_add_position(portal->database, job, queue_concurrency(portal->queue), error)))
        return NULL;
    g_autofree char *folder = jobs_folder(portal->settings, request->id);
    if (is_in_state(job, "running"))
        add_stage(job, portal->settings, folder);
    g_autoptr(json_t) result =
        row_integer(job, "runs") ? job_folder_load(folder, JOB_RESULT_FILE) : NULL;
    json_object_set_new(job, "stdout", job_folder_text(folder, JOB_STDOUT_FILE));
    json_object_set_new(job, "stderr", job_folder_text(folder, JOB_STDERR_FILE));
    json_object_set(job, "summary", result ? json_object_get(result, "summary") : json_null());
    return g_steal_pointer(&job);
}

json_t *api_get_job_program(PortalRequest *request, GError **error)
{
    g_autoptr(json_t) job = request_job(request, request->id, error);
    return job ? jobs_program(request->portal->database, request->id, error) : NULL;
}

/* The queue may start the job at any moment, so its state is read again after the attempt to
 * cancel it as queued. A running job is cancelled through its folder. */
json_t *api_cancel_job(PortalRequest *request, GError **error)
{
    const Portal *portal = request->portal;
    g_autoptr(json_t) before = request_job(request, request->id, error), after = NULL;
    g_autoptr(json_t) result = submission_result("cancelled", "it was cancelled");
    if (before && json_object_get(before, "finished_s"))
        http_error(error, HTTP_CONFLICT, "submission %lld has already ended", request->id);
    else if (before && jobs_finish(portal->database, request->id, "queued", result, error))
        after = request_job(request, request->id, error);
    if (!after || !is_in_state(after, "running"))
        return after ? json_object() : NULL;
    g_autofree char *folder = jobs_folder(portal->settings, request->id);
    g_mkdir_with_parents(folder, S_IRWXU);
    return job_folder_save(folder, JOB_CANCEL_FILE, result, error) ? json_object() : NULL;
}

json_t *api_delete_job(PortalRequest *request, GError **error)
{
    const Portal *portal = request->portal;
    g_autoptr(json_t) job = request_job(request, request->id, error);
    if (!job || !(json_object_get(job, "finished_s") ||
                  http_error(error, HTTP_CONFLICT, "cancel submission %lld first", request->id)))
        return NULL;
    gboolean is_ok = portal_database_begin(portal->database, error) &&
                     portal_database_do(portal->database, "DELETE FROM jobs WHERE id = :id",
                                        json_incref(job), error) &&
                     portal_database_do(portal->database, "DELETE FROM sources WHERE job = :id",
                                        json_incref(job), error);
    if (!portal_database_end(portal->database, is_ok, error))
        return NULL;
    g_autofree char *folder = jobs_folder(portal->settings, request->id);
    job_folder_remove(folder);
    return json_object();
}
