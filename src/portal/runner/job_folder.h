/* A job's folder, which is all that the server and the runner share. The runner does the same
 * whether the server or Slurm starts it, and submitted code never sees the folder.
 *
 * The server writes the job spec, a JSON object with
 *
 *     files, input       the user's text, by name and as one string
 *     compile, run       shell scripts; either may be absent
 *     environment        the sandbox's whole environment
 *     folders, devices   glob patterns of the paths that are visible in the sandbox
 *     hidden             folders that must not be visible, even inside those
 *     limits             compile_s, time_s, memory_bytes, disk_bytes, output_bytes, processes
 *     user               whom the sandbox runs as, if the runner is root
 *     needs_cgroups      whether to fail if memory could only be limited by polling
 *     repeats, threads, labels    for the measurement
 *
 * The runner writes the result. It has an `outcome` and, unless that is "ok", a `message`. If
 * anything was measured it has a `summary`, and the ids of its `runs`.
 */
#pragma once

#include "base/json.h"

#define JOB_SPEC_FORMAT 1

#define JOB_SPEC_FILE "order.json"
#define JOB_CANCEL_FILE "cancel" /* the server creates it to cancel the job */
#define JOB_STAGE_FILE "stage.json"
#define JOB_STDOUT_FILE "stdout"
#define JOB_STDERR_FILE "stderr"
#define JOB_LOG_FILE "log" /* the runner's own messages, and Slurm's */
#define JOB_RESULT_FILE "result.json"

/* Read and write one of the folder's JSON files. One that is missing loads as NULL. */
json_t *job_folder_load(const char *folder, const char *name);
gboolean job_folder_save(const char *folder, const char *name, const json_t *document,
                         GError **error);

/* One of its text files as a JSON string, which is empty if the file is missing. */
json_t *job_folder_text(const char *folder, const char *name);

gboolean job_folder_has(const char *folder, const char *name);

double job_spec_limit(const json_t *spec, const char *name);

json_t *submission_result(const char *outcome, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The result of a job that was ended from outside: cancelled, or else interrupted. */
json_t *submission_stopped(const char *folder);

/* Deletes the folder with all that is in it. */
void job_folder_remove(const char *folder);
