/* Thread pools for work that would block the main loop, such as SQLite and Slurm's commands. */
#pragma once

#include "base/json.h"

typedef json_t *(*Work)(gpointer context, json_t *input, GError **error);

/* Called in the main loop. Either `output` or `error` is NULL. */
typedef void (*WorkDone)(gpointer data, json_t *input, json_t *output, const GError *error);

typedef struct Worker Worker;

/* With one thread, work is done in the order in which it was pushed. */
Worker *worker_new(int n_threads, gpointer context);

/* Waits for the queued work to finish, without calling its callbacks. */
void worker_free(Worker *worker);

/* Calls `run(task, context)` in a thread, and then `finish(task)` in the main loop. */
void worker_push_task(Worker *worker, GFunc run, GDestroyNotify finish, gpointer task);

/* The same for work from one JSON document to another. It takes ownership of the input, which
 * nothing else may change from then on. If `done` is NULL, errors are logged. */
void worker_push(Worker *worker, Work work, json_t *input, WorkDone done, gpointer data);

/* The number of tasks that have not started. */
guint worker_backlog(const Worker *worker);
