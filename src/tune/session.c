#include "tune/session.h"

#include "base/flag.h"
#include "job/streams.h"
#include "store/searches.h"
#include "tune/journal.h"
#include "tune/result.h"
#include "view/progress.h"

typedef struct {
    Runner *runner;
    Journal *journal;
    Progress progress;
    int n_done;
    GError *failure;
} Session;

static json_t *try_point(void *data, GridPoint point, const char *role, double timeout_s,
                         JobLimits limits, int planned)
{
    Session *session = data;
    int index = session->n_done++, n_past = (int)json_array_size(session->journal->past);
    if (index < n_past)
        return json_incref(json_array_get(session->journal->past, index));
    session->progress.total = MAX(planned, index + 1) - n_past;
    progress_update(&session->progress, index - n_past);
    g_autoptr(json_t) trial = runner_try(session->runner, point, role, timeout_s, limits);
    return trial && streams_check_input(&session->failure) &&
                   journal_append(session->journal, trial, &session->failure)
               ? g_steal_pointer(&trial)
               : NULL;
}

json_t *session_hold(const Brief *brief, Sensors *sensors, Runner *runner, gboolean is_fresh,
                     GError **error)
{
    g_autoptr(json_t) machine = json_object();
    sensors_describe_machine(sensors, machine);
    g_autofree char *digest = brief_digest(brief, json_get_string(machine, "node_type", ""));
    g_auto(Journal) journal = {0};
    if (!streams_check_input(error) ||
        !journal_open(&journal, brief->job.store, digest, brief->seed, is_fresh, error))
        return NULL;
    const char *id = json_get_string(journal.start, "id", "");
    if (json_array_size(journal.past) > 0)
        fprintf(stderr, "Resuming search %s after %zu trials; --fresh starts anew.\n", id,
                json_array_size(journal.past));

    Session session = {runner, &journal, progress_start("trials", G_MAXINT, !brief->hides_output)};
    g_auto(Study)
        study = {brief, (guint32)json_get_number(journal.start, "seed"), try_point, &session};
    study_conduct(&study);
    progress_finish(&session.progress);
    if (session.failure) {
        g_propagate_error(error, session.failure);
        return NULL;
    }

    g_autoptr(json_t) result = result_new(&study, id);
    g_autoptr(GError) unbuilt = NULL;
    if (study.is_complete && study.best != NO_POINT &&
        !runner_build(runner, study.advised, &unbuilt))
        flag_add(json_object_get(result, "flags"), "not-built",
                 "the best settings are not the ones now built: %s", unbuilt->message);
    if (!searches_save(brief->job.store, result, error))
        return NULL;
    if (study.is_complete)
        journal_remove(&journal);
    return g_steal_pointer(&result);
}
