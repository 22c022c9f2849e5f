/* A job's folder, which is all that the server and the runner share. The runner does the same
 * whether the server or Slurm starts it, and submitted code never sees the folder.
 *
 * An order has
 *
 *     files, input       the user's text, by name and as one string
 *     compile, run       shell scripts; either may be absent
 *     environment        the whole of it
 *     folders, devices   patterns for what is visible, and `hidden` for what must not be
 *     limits             compile_s, time_s, memory_bytes, disk_bytes, output_bytes, processes
 *     user               whom root hands the sandbox to
 *     needs_cgroups      whether to refuse where memory can only be watched
 *     repeats, threads, labels    for the measurement
 *
 * A result has an `outcome` and, unless that is "ok", a `message`. If anything was measured it has
 * a `summary`, and the ids of its `runs`.
 */
#pragma once

#include "base/json.h"

#define ORDER_FORMAT 1

#define ORDER_FILE "order.json"
#define ORDER_CANCEL_FILE "cancel" /* the server makes it to end the job */
#define ORDER_STAGE_FILE "stage.json"
#define ORDER_STDOUT_FILE "stdout"
#define ORDER_STDERR_FILE "stderr"
#define ORDER_LOG_FILE "log" /* what the runner itself, or Slurm, had to say */
#define ORDER_RESULT_FILE "result.json"

/* One of the folder's documents, or NULL. */
json_t *order_load(const char *folder, const char *name);
gboolean order_save(const char *folder, const char *name, const json_t *document, GError **error);

/* One of its other files, as a JSON string, which is empty if the file is not there. */
json_t *order_text(const char *folder, const char *name);

gboolean order_has(const char *folder, const char *name);

double order_limit(const json_t *order, const char *name);

json_t *order_result(const char *outcome, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The result of a job that was ended from outside: cancelled, or else interrupted. */
json_t *order_stopped(const char *folder);

/* Deletes the folder with all that is in it. */
void order_remove(const char *folder);
