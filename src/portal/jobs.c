#include "portal/jobs.h"

#include <string.h>

#include "portal/accounts.h"
#include "portal/http_error.h"
#include "runs/store/figures.h"

/* A job is expected to take as long as the user's last one of that title, or else as others did. */
#define EXPECTED_S                                                                                 \
    "coalesce((SELECT finished_s - started_s FROM jobs WHERE user = :user AND title = :title AND " \
    "  runs > 0 ORDER BY id DESC LIMIT 1),"                                                        \
    " (SELECT avg(took_s) FROM (SELECT finished_s - started_s AS took_s FROM jobs WHERE "          \
    "  state = 'done' ORDER BY turn DESC LIMIT 20)), 2)"

#define NEXT_TURN                                                                                  \
    "max((SELECT max(turn) FROM users), 1 + (SELECT turn FROM users WHERE id = :user),"            \
    " 1 + (SELECT coalesce(max(turn), 0) FROM jobs WHERE user = :user AND state = 'queued'))"

#define INSERT_JOB                                                                                 \
    "INSERT INTO jobs (user, title, language, state, submitted_s, turn, expected_s) "              \
    "VALUES (:user, :title, :language, 'queued', :now, " NEXT_TURN ", " EXPECTED_S ")"

#define SELECT_NEXT                                                                                \
    "SELECT id, user, turn, ? AS now FROM jobs WHERE state = 'queued' ORDER BY turn, id LIMIT 1"

/* A running job is expected to need at least another quarter of its expected time. */
#define SELECT_POSITION                                                                            \
    "SELECT 1 + count(*) AS position, (total(expected_s) + "                                       \
    "  (SELECT total(max(expected_s - (:now - started_s), expected_s / 4)) "                       \
    "   FROM jobs WHERE state = 'running')) / :n AS wait_s "                                       \
    "FROM jobs WHERE state = 'queued' AND (turn, id) < (SELECT turn, id FROM jobs WHERE id = :id)"

static gboolean check_quota(PortalDatabase *database, const PortalSettings *settings,
                            const json_t *user, GError **error)
{
    if (account_is_lecturer(user))
        return TRUE;
    g_autoptr(json_t) counts = portal_database_one(
        database,
        "SELECT count(*) AS kept, total(state IN ('queued', 'running')) AS queued "
        "FROM jobs WHERE user = :id",
        json_incref((json_t *)user), error);
    double queued = portal_settings_limit(settings, "queued"),
           kept = portal_settings_limit(settings, "kept");
    if (counts && json_get_number(counts, "queued") >= queued)
        return http_error(
            error, HTTP_TOO_MANY_REQUESTS,
            "you have %.0f in the queue, which is the limit; wait for one, or cancel it", queued);
    if (counts && json_get_number(counts, "kept") >= kept)
        return http_error(
            error, HTTP_TOO_MANY_REQUESTS,
            "you have %.0f submissions, which is the limit; delete some from your history", kept);
    return counts != NULL;
}

json_int_t jobs_add(PortalDatabase *database, const PortalSettings *settings, const json_t *user,
                    const json_t *program, GError **error)
{
    g_autoptr(json_t) values = json_pack("{sI sO sO sf sO}", "user", row_integer(user, "id"),
                                         "title", json_object_get(program, "title"), "language",
                                         json_object_get(program, "language"), "now",
                                         portal_database_now_s(), "program", program);
    g_autoptr(json_t) row = NULL;
    gboolean is_ok =
        portal_database_begin(database, error) && check_quota(database, settings, user, error) &&
        portal_database_do(database, INSERT_JOB, json_incref(values), error) &&
        portal_database_do(database, "INSERT INTO sources VALUES (last_insert_rowid(), :program)",
                           json_incref(values), error) &&
        (row = portal_database_one(database, "SELECT last_insert_rowid() AS id", NULL, error));
    return portal_database_end(database, is_ok, error) ? row_integer(row, "id") : 0;
}

json_int_t jobs_claim(PortalDatabase *database, GError **error)
{
    g_autoptr(json_t) job = NULL;
    gboolean is_ok =
        portal_database_begin(database, error) &&
        (job = portal_database_one(database, SELECT_NEXT, json_pack("[f]", portal_database_now_s()),
                                   error)) &&
        portal_database_do(database,
                           "UPDATE jobs SET state = 'running', started_s = :now WHERE id = :id",
                           json_incref(job), error) &&
        portal_database_do(database, "UPDATE users SET turn = :turn WHERE id = :user",
                           json_incref(job), error);
    return portal_database_end(database, is_ok, error) ? row_integer(job, "id") : 0;
}

json_t *jobs_program(PortalDatabase *database, json_int_t id, GError **error)
{
    g_autoptr(json_t) row = portal_database_one(
        database, "SELECT program FROM sources WHERE job = ?", json_pack("[I]", id), error);
    json_t *program = json_loads(json_get_string(row, "program", ""), 0, NULL);
    if (row && !program)
        http_error(error, HTTP_NOT_FOUND, "submission %lld has been deleted", id);
    return program;
}

gboolean jobs_finish(PortalDatabase *database, json_int_t id, const char *state,
                     const json_t *result, GError **error)
{
    const json_t *summary = json_object_get(result, "summary");
    const char *outcome = json_get_string(result, "outcome", "error");
    gboolean is_done = strcmp(outcome, "ok") == 0;
    json_t *values =
        json_pack("{sI ss ss ss sO* sf sI}", "id", id, "before", state, "state",
                  is_done ? "done" : "failed", "outcome", outcome, "message",
                  json_object_get(result, "message"), "now", portal_database_now_s(), "runs",
                  (json_int_t)json_array_size(json_object_get(result, "runs")));
    /* A program that fails early uses little energy. It gets no figures, so that it cannot rank
     * best. */
    RunFigures figures = figures_read(is_done ? summary : NULL);
    if (energy_is_known(figures.total.job)) {
        json_object_set_new(values, "time_s", json_real(figures.time_s));
        json_object_set_new(values, "job_energy_j", json_real(figures.total.job.value_j));
        json_object_set_new(values, "basis", json_string(BASIS_NAMES[figures.total.job.basis]));
    }
    return portal_database_do(
        database,
        "UPDATE jobs SET state = :state, outcome = :outcome, message = :message, "
        "  finished_s = :now, runs = :runs, time_s = :time_s, "
        "  job_energy_j = :job_energy_j, basis = :basis "
        "WHERE id = :id AND state = :before",
        values, error);
}

gboolean jobs_add_position(PortalDatabase *database, json_t *job, double n_at_once, GError **error)
{
    g_autoptr(json_t) place =
        portal_database_one(database, SELECT_POSITION,
                            json_pack("{sI sf sf}", "id", row_integer(job, "id"), "now",
                                      portal_database_now_s(), "n", n_at_once),
                            error);
    return place && json_object_update(job, place) == 0;
}

char *jobs_folder(const PortalSettings *settings, json_int_t id)
{
    return g_strdup_printf("%s/%lld", settings->jobs_folder, id);
}
