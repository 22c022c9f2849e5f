#include "portal/queue.h"

#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "portal/accounts.h"
#include "portal/backend.h"
#include "portal/jobs.h"
#include "portal/program.h"
#include "portal/runner/job_folder.h"

#define RETRY_US G_USEC_PER_SEC
#define IDLE_US (2 * G_USEC_PER_SEC)

struct Queue {
    const PortalSettings *settings;
    const Languages *languages;
    PortalDatabase *database;
    const Backend *backend;
    GAsyncQueue *left_running; /* the ids of jobs that a previous server started */
    GAsyncQueue *wakeups;      /* an item for each job that may be waiting */
    char *obstacle;
    const char *description;
};

/* A server with several users needs cgroups, since polling is too weak a limit on memory. Under
 * Slurm the job has the node to itself, and Slurm's cgroups apply. */
static gboolean needs_cgroups(const Queue *queue)
{
    g_autoptr(json_t) row =
        portal_database_one(queue->database, "SELECT count(*) AS n FROM users", NULL, NULL);
    return !queue->settings->uses_slurm &&
           (queue->settings->proxy_header || row_integer(row, "n") != 1);
}

/* A runner that leaves no result was killed, or could not start. The log may say which. */
static json_t *collect_result(const char *folder)
{
    json_t *result = job_folder_load(folder, JOB_RESULT_FILE);
    if (result)
        return result;
    g_autoptr(json_t) log = job_folder_text(folder, JOB_LOG_FILE);
    return json_string_length(log) == 0 || job_folder_has(folder, JOB_CANCEL_FILE)
               ? submission_stopped(folder)
               : submission_result("interrupted", "it ended with no result: %s",
                                   json_string_value(log));
}

static json_t *run_spec(const Queue *queue, json_t *spec, const char *folder)
{
    g_autoptr(GError) error = NULL;
    json_object_set_new(spec, "needs_cgroups", json_boolean(needs_cgroups(queue)));
    g_mkdir_with_parents(folder, S_IRWXU);
    return job_folder_save(folder, JOB_SPEC_FILE, spec, &error) &&
                   queue->backend->run(queue->settings, folder, &error)
               ? collect_result(folder)
               : submission_result("error", "it could not be started: %s", error->message);
}

static json_t *run_job(const Queue *queue, json_int_t id, const char *folder)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) program = jobs_program(queue->database, id, &error);
    g_autoptr(json_t) spec =
        program ? program_job_spec(program, queue->languages, queue->settings, &error) : NULL;
    /* After a power cut, the folder may be left from a start that the database did not record. */
    if (job_folder_has(folder, JOB_SPEC_FILE))
        job_folder_remove(folder);
    return spec ? run_spec(queue, spec, folder) : submission_result("error", "%s", error->message);
}

/* A full disk must not lose a job, so the queue waits until it can write again. */
static void log_and_pause(GError **error)
{
    fprintf(stderr, "joulery: the queue is held up: %s\n", (*error)->message);
    g_clear_error(error);
    g_usleep(RETRY_US);
}

static json_int_t await_job(Queue *queue)
{
    for (GError *error = NULL;;) {
        json_int_t id = jobs_claim(queue->database, &error);
        if (id)
            return id;
        if (error) {
            log_and_pause(&error);
        } else if (!g_async_queue_timeout_pop(queue->wakeups, IDLE_US)) {
            portal_database_checkpoint(queue->database);
            g_async_queue_pop(queue->wakeups);
        }
    }
}

static gpointer work(gpointer data)
{
    Queue *queue = data;
    for (;;) {
        json_int_t left = (json_int_t)GPOINTER_TO_SIZE(g_async_queue_try_pop(queue->left_running));
        if (!left && queue->obstacle)
            return NULL;
        json_int_t id = left ? left : await_job(queue);
        g_autofree char *folder = jobs_folder(queue->settings, id);
        if (left)
            queue->backend->reattach(queue->settings, folder);
        g_autoptr(json_t) result = left ? collect_result(folder) : run_job(queue, id, folder);
        for (GError *error = NULL; !jobs_finish(queue->database, id, "running", result, &error);)
            log_and_pause(&error);
    }
}

/* Checks that a sandbox can be set up. Under Slurm that depends on the node, so only a job can
 * tell. */
static void try_sandbox(Queue *queue)
{
    if (queue->settings->uses_slurm) {
        g_autofree char *sbatch = g_find_program_in_path("sbatch");
        queue->description = "Jobs go to Slurm, each with a node to itself.";
        queue->obstacle =
            sbatch ? NULL : g_strdup("[portal] queue is slurm, and there is no 'sbatch'");
        return;
    }
    g_autofree char *folder = g_build_filename(queue->settings->jobs_folder, "trial", NULL);
    g_autoptr(json_t) spec = program_trial_spec(queue->languages, queue->settings);
    LOCAL_BACKEND.reattach(queue->settings, folder);
    job_folder_remove(folder);
    g_autoptr(json_t) result = run_spec(queue, spec, folder);
    job_folder_remove(folder);
    queue->obstacle = g_strdup(json_get_string(result, "message", NULL));
    queue->description = json_is_true(json_object_get(result, "cgroups"))
                             ? "Jobs run here, one at a time, in a sandbox."
                             : "Jobs run here, one at a time, in a sandbox. With no cgroup, memory "
                               "is checked 20 times a second.";
}

Queue *queue_start(const PortalSettings *settings, const Languages *languages,
                   PortalDatabase *database, GError **error)
{
    g_autoptr(json_t) left =
        portal_database_all(database, "SELECT id FROM jobs WHERE state = 'running'", NULL, error);
    if (!left)
        return NULL;
    Queue *queue = g_new(Queue, 1);
    *queue = (Queue){.settings = settings,
                     .languages = languages,
                     .database = database,
                     .backend = settings->uses_slurm ? &SLURM_BACKEND : &LOCAL_BACKEND,
                     .left_running = g_async_queue_new(),
                     .wakeups = g_async_queue_new()};
    for (size_t i = 0; i < json_array_size(left); i++)
        g_async_queue_push(queue->left_running,
                           GSIZE_TO_POINTER(row_integer(json_array_get(left, i), "id")));
    try_sandbox(queue);
    for (int i = 0; i < queue_concurrency(queue); i++)
        g_thread_unref(g_thread_new("queue", work, queue));
    return queue;
}

void queue_wake(Queue *queue)
{
    if (g_async_queue_length(queue->wakeups) < queue_concurrency(queue))
        g_async_queue_push(queue->wakeups, queue);
}

const char *queue_obstacle(const Queue *queue)
{
    return queue->obstacle;
}

const char *queue_description(const Queue *queue)
{
    return queue->description;
}

int queue_concurrency(const Queue *queue)
{
    return queue->settings->uses_slurm ? (int)portal_settings_limit(queue->settings, "slurm_jobs")
                                       : 1;
}
