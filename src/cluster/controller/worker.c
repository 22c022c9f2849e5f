#include "cluster/controller/worker.h"

struct Worker {
    GThreadPool *pool;
};

typedef struct {
    Work work;
    json_t *input, *output;
    GError *error;
    WorkDone done;
    gpointer data;
} WorkItem;

static gboolean finish(gpointer data)
{
    WorkItem *task = data;
    if (task->done)
        task->done(task->data, task->input, task->output, task->error);
    else if (task->error)
        g_printerr("joulery cluster: %s\n", task->error->message);
    json_decref(task->input);
    json_decref(task->output);
    g_clear_error(&task->error);
    g_free(task);
    return G_SOURCE_REMOVE;
}

static void perform(gpointer data, gpointer context)
{
    WorkItem *task = data;
    task->output = task->work(context, task->input, &task->error);
    g_idle_add_full(G_PRIORITY_DEFAULT, finish, task, NULL);
}

Worker *worker_new(int n_threads, gpointer context)
{
    Worker *worker = g_new(Worker, 1);
    worker->pool = g_thread_pool_new(perform, context, n_threads, TRUE, NULL);
    return worker;
}

void worker_free(Worker *worker)
{
    g_thread_pool_free(worker->pool, FALSE, TRUE);
    g_free(worker);
}

void worker_push(Worker *worker, Work work, json_t *input, WorkDone done, gpointer data)
{
    WorkItem *task = g_new(WorkItem, 1);
    *task = (WorkItem){.work = work, .input = input, .done = done, .data = data};
    g_thread_pool_push(worker->pool, task, NULL);
}

guint worker_backlog(const Worker *worker)
{
    return g_thread_pool_unprocessed(worker->pool);
}
