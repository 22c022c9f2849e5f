#include "cluster/controller/worker.h"

struct Worker {
    GThreadPool *pool;
};

typedef struct {
    GFunc run;
    GDestroyNotify finish;
    gpointer task;
} WorkItem;

typedef struct {
    Work work;
    json_t *input, *output;
    GError *error;
    WorkDone done;
    gpointer data;
} JsonTask;

static gboolean finish_item(gpointer data)
{
    g_autofree WorkItem *item = data;
    item->finish(item->task);
    return G_SOURCE_REMOVE;
}

static void run_item(gpointer data, gpointer context)
{
    WorkItem *item = data;
    item->run(item->task, context);
    g_idle_add_full(G_PRIORITY_DEFAULT, finish_item, item, NULL);
}

Worker *worker_new(int n_threads, gpointer context)
{
    Worker *worker = g_new(Worker, 1);
    worker->pool = g_thread_pool_new(run_item, context, n_threads, TRUE, NULL);
    return worker;
}

void worker_free(Worker *worker)
{
    g_thread_pool_free(worker->pool, FALSE, TRUE);
    g_free(worker);
}

void worker_push_task(Worker *worker, GFunc run, GDestroyNotify finish, gpointer task)
{
    WorkItem *item = g_new(WorkItem, 1);
    *item = (WorkItem){.run = run, .finish = finish, .task = task};
    g_thread_pool_push(worker->pool, item, NULL);
}

static void run_json_task(gpointer data, gpointer context)
{
    JsonTask *task = data;
    task->output = task->work(context, task->input, &task->error);
}

static void finish_json_task(gpointer data)
{
    g_autofree JsonTask *task = data;
    if (task->done)
        task->done(task->data, task->input, task->output, task->error);
    else if (task->error)
        g_printerr("joulery cluster: %s\n", task->error->message);
    json_decref(task->input);
    json_decref(task->output);
    g_clear_error(&task->error);
}

void worker_push(Worker *worker, Work work, json_t *input, WorkDone done, gpointer data)
{
    JsonTask *task = g_new(JsonTask, 1);
    *task = (JsonTask){.work = work, .input = input, .done = done, .data = data};
    worker_push_task(worker, run_json_task, finish_json_task, task);
}

guint worker_backlog(const Worker *worker)
{
    return g_thread_pool_unprocessed(worker->pool);
}
