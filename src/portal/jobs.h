/* Submissions: their rows in the database, and their folders.
 *
 * The queue is round-robin among users. A job's `turn` is one more than that of its user's previous
 * job, or the turn now being served if that is later. Jobs run in the order of their turns.
 */
#pragma once

#include "portal/database.h"
#include "portal/settings.h"

#define JOB_COLUMNS                                                                                \
    "jobs.id, title, language, state, outcome, message, submitted_s, started_s, finished_s, "      \
    "runs, "                                                                                       \
    "time_s, job_energy_j, job_energy_j / time_s AS job_power_w, basis "

/* The new job's id, or 0. A student's limits on queued and kept jobs are checked here. */
json_int_t jobs_add(PortalDatabase *database, const PortalSettings *settings, const json_t *user,
                    const json_t *program, GError **error);

/* Marks the next job as running and returns its id, or 0. */
json_int_t jobs_claim(PortalDatabase *database, GError **error);

json_t *jobs_program(PortalDatabase *database, json_int_t id, GError **error);

/* Records a result (see runner/job_folder.h) for a job that is in the given state. */
gboolean jobs_finish(PortalDatabase *database, json_int_t id, const char *state,
                     const json_t *result, GError **error);

/* Adds to a queued job's row its "position" in the queue, from 1, and its expected "wait_s". */
gboolean jobs_add_position(PortalDatabase *database, json_t *job, double n_at_once, GError **error);

char *jobs_folder(const PortalSettings *settings, json_int_t id);
