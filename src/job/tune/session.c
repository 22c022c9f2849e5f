#include "job/tune/session.h"

#include "base/flag.h"
#include "base/progress_bar.h"
#include "job/streams.h"
#include "job/tune/result.h"
#include "job/tune/trial_log.h"
#include "runs/store/searches.h"

typedef struct {
    Runner *runner;
    TrialLog *trial_log;
    ProgressBar progress;
    int n_done;
    GError *failure;
} TuneSession;

static json_t *try_point(void *data, GridPoint point, const char *role, double timeout_s,
                         JobLimits limits, int planned)
{
    TuneSession *session = data;
    int index = session->n_done++, n_past = (int)json_array_size(session->trial_log->past);
    if (index < n_past)
        return json_incref(json_array_get(session->trial_log->past, index));
    session->progress.total = MAX(planned, index + 1) - n_past;
    progress_bar_update(&session->progress, index - n_past);
    g_autoptr(json_t) trial = runner_try(session->runner, point, role, timeout_s, limits);
    return trial && streams_check_input(&session->failure) &&
                   trial_log_append(session->trial_log, trial, &session->failure)
               ? g_steal_pointer(&trial)
               : NULL;
}

json_t *tune_session_run(const TuneSpec *spec, Sensors *sensors, Runner *runner, gboolean is_fresh,
                         GError **error)
{
    g_autoptr(json_t) machine = json_object();
    sensors_describe_machine(sensors, machine);
    g_autofree char *digest = tune_spec_digest(spec, json_get_string(machine, "node_type", ""));
    g_auto(TrialLog) trial_log = {0};
    if (!streams_check_input(error) ||
        !trial_log_open(&trial_log, spec->job.store, digest, spec->seed, is_fresh, error))
        return NULL;
    const char *id = json_get_string(trial_log.start, "id", "");
    if (json_array_size(trial_log.past) > 0)
        fprintf(stderr, "Resuming search %s after %zu trials; --fresh starts anew.\n", id,
                json_array_size(trial_log.past));

    TuneSession session = {.runner = runner,
                           .trial_log = &trial_log,
                           .progress = progress_bar_start("trials", G_MAXINT, !spec->hides_output)};
    g_auto(Study) study = {.spec = spec,
                           .seed = (guint32)json_get_number(trial_log.start, "seed"),
                           .try = try_point,
                           .data = &session};
    study_run(&study);
    progress_bar_finish(&session.progress);
    if (session.failure) {
        g_propagate_error(error, session.failure);
        return NULL;
    }

    g_autoptr(json_t) result = result_new(&study, id);
    g_autoptr(GError) unbuilt = NULL;
    if (study.is_complete && study.best != NO_POINT &&
        !runner_build(runner, study.advised, &unbuilt))
        flag_add(json_object_get(result, "flags"), FLAG_NOT_BUILT,
                 "the best settings are not the ones now built: %s", unbuilt->message);
    if (!searches_save(spec->job.store, result, error))
        return NULL;
    if (study.is_complete)
        trial_log_remove(&trial_log);
    return g_steal_pointer(&result);
}
