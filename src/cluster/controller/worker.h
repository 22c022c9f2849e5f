/* Threads for what must not hold up the main loop. Work shares nothing with it but two documents.
 */
#pragma once

#include "base/json.h"

typedef json_t *(*Work)(gpointer context, json_t *input, GError **error);

/* Called in the main loop. Either `output` or `error` is NULL. */
typedef void (*WorkDone)(gpointer data, json_t *input, json_t *output, const GError *error);

typedef struct Worker Worker;

/* With one thread, work is done in the order in which it came. */
Worker *worker_new(int n_threads, gpointer context);

/* Finishes the work that it was given, but calls nothing back. */
void worker_free(Worker *worker);

/* Takes the input, which nothing else may change from then on. Without `done`, errors are logged.
 */
void worker_push(Worker *worker, Work work, json_t *input, WorkDone done, gpointer data);

guint worker_backlog(const Worker *worker);
