#include "portal/runner/submission.h"

#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/flag.h"
#include "base/quantity.h"
#include "job/job.h"
#include "portal/runner/job_folder.h"
#include "portal/runner/sandbox.h"
#include "runs/store/summary.h"

/* Another run starts only if this multiple of the last one fits in the time limit. */
#define REPEAT_MARGIN 1.25

typedef struct {
    const json_t *spec;
    const char *folder;
    Sandbox *sandbox;
    int status;
    gboolean is_compiled;
    json_t *runs;
    GError *error;
} Submission;

static void save_stage(const Submission *submission, const char *stage, int run)
{
    g_autoptr(json_t) document = json_pack("{ss si}", "stage", stage, "run", run);
    job_folder_save(submission->folder, JOB_STAGE_FILE, document, NULL);
}

/* Only the node knows how many CPUs it has. The meter records the count from our environment. */
static void set_threads(json_t *spec)
{
    int asked = (int)json_get_number(spec, "threads");
    g_autofree char *count = g_strdup_printf("%d", asked ? asked : (int)g_get_num_processors());
    json_t *environment = json_object_get(spec, "environment");
    json_object_set_new(environment, "THREADS", json_string(count));
    json_object_set_new(environment, "OMP_NUM_THREADS", json_string(count));
    if (asked)
        g_setenv("OMP_NUM_THREADS", count, TRUE);
    else
        g_unsetenv("OMP_NUM_THREADS");
}

static void compile(Submission *submission)
{
    if (json_object_get(submission->spec, "compile")) {
        save_stage(submission, "compiling", 0);
        sandbox_set_timeout(submission->sandbox, job_spec_limit(submission->spec, "compile_s"));
        submission->status = sandbox_step(INIT_COMPILE);
    }
    submission->is_compiled = submission->status == 0;
}

/* The sandbox's processes are our descendants, so the meter counts them as the command's. */
static void measure(Submission *submission)
{
    Sysroot *root = sysroot_new(NULL, &submission->error);
    if (!root)
        return;
    g_autoptr(Sensors) sensors = sensors_open(root, 0);
    JobOptions options = {.store = submission->folder,
                          .labels = json_object_get(submission->spec, "labels")};
    double left_s = job_spec_limit(submission->spec, "time_s"), last_s = 0;
    int repeats = (int)json_get_number(submission->spec, "repeats");
    for (int i = 0; i < repeats && submission->status == 0 && left_s > REPEAT_MARGIN * last_s;
         i++) {
        save_stage(submission, "measuring", i + 1);
        options.command = sandbox_step_command(i == 0 ? INIT_RUN : INIT_RUN_AGAIN);
        sandbox_set_timeout(submission->sandbox, left_s);
        JobResult result = job_run(sensors, &options, &submission->error);
        g_autoptr(json_t) summary = result.summary;
        if (result.end.interrupt)
            sandbox_stop(submission->sandbox);
        submission->status = result.end.status;
        if (i == 0 || submission->status == 0)
            json_array_append(submission->runs, summary);
        last_s = fmax(figures_read(summary).time_s, 0);
        left_s -= last_s;
    }
}

static json_t *explain_status(const Submission *submission)
{
    int status = submission->status;
    if (!submission->is_compiled)
        return submission_result("compile-error", "it did not compile");
    if (status > 128 && status < 128 + SIGRTMIN)
        return submission_result("exit-status", "it was ended by a signal: %s",
                                 strsignal(status - 128));
    return status ? submission_result("exit-status", "it exited with status %d", status)
                  : json_pack("{ss}", "outcome", "ok");
}

static json_t *explain(const Submission *submission, KillReason kill_reason)
{
    const char *who = submission->is_compiled ? "it" : "the compiler";
    const json_t *spec = submission->spec;
    double time_s = job_spec_limit(spec, submission->is_compiled ? "time_s" : "compile_s");
    if (submission->error)
        return submission_result("error", "it could not be measured: %s",
                                 submission->error->message);
    if (kill_reason == KILL_STOPPED)
        return submission_stopped(submission->folder);
    if (kill_reason == KILL_TIME)
        return submission_result("time-limit", "%s took longer than the limit of %s", who,
                                 quantity_format(time_s, UNIT_S).text);
    if (kill_reason == KILL_MEMORY)
        return submission_result(
            "memory-limit", "%s used more memory than the limit of %s", who,
            quantity_format(job_spec_limit(spec, "memory_bytes"), UNIT_BYTE).text);
    if (kill_reason == KILL_OUTPUT)
        return submission_result(
            "output-limit", "%s printed more than the limit of %s", who,
            quantity_format(job_spec_limit(spec, "output_bytes"), UNIT_BYTE).text);
    return explain_status(submission);
}

static void add_summary(json_t *result, const Submission *submission)
{
    size_t n = json_array_size(submission->runs),
           repeats = json_get_number(submission->spec, "repeats");
    if (n == 0)
        return;
    json_t *ids = json_array();
    for (size_t i = 0; i < n; i++)
        json_array_append(ids, json_object_get(json_array_get(submission->runs, i), "id"));
    json_t *summary =
        n > 1 ? summary_mean(submission->runs) : json_incref(json_array_get(submission->runs, 0));
    if (n < repeats && figures_read(summary).exit_status <= 0)
        flag_add(json_object_get(summary, "flags"), FLAG_REPEATS_CUT,
                 "%s, so the figures are of %zu of the %zu runs",
                 submission->status ? "a run failed" : "the time limit had no room for more", n,
                 repeats);
    json_object_set_new(result, "runs", ids);
    json_object_set_new(result, "summary", summary);
}

json_t *submission_run(json_t *spec, const char *folder)
{
    g_autoptr(json_t) runs = json_array();
    g_autoptr(GError) error = NULL;
    set_threads(spec);
    Submission submission = {.spec = spec,
                             .folder = folder,
                             .sandbox = sandbox_start(spec, folder, &error),
                             .runs = runs};
    if (!submission.sandbox)
        return submission_result("error", "the sandbox cannot be set up: %s", error->message);

    compile(&submission);
    if (submission.is_compiled && json_object_get(spec, "run"))
        measure(&submission);
    gboolean has_cgroups = sandbox_has_cgroups(submission.sandbox);
    json_t *result = explain(&submission, sandbox_finish(submission.sandbox));
    json_object_set_new(result, "cgroups", json_boolean(has_cgroups));
    add_summary(result, &submission);
    g_clear_error(&submission.error);
    return result;
}
