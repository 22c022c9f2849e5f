#include "plan/snapshot.h"

#include <math.h>

Snapshot snapshot_new(const Site *site, double now_s)
{
    return (Snapshot){.now_s = now_s,
                      .site = *site,
                      .queue = g_array_new(FALSE, FALSE, sizeof(Queued)),
                      .running = g_array_new(FALSE, FALSE, sizeof(Running)),
                      .free_nodes = site->nodes};
}

void snapshot_clear(Snapshot *snapshot)
{
    g_clear_pointer(&snapshot->queue, g_array_unref);
    g_clear_pointer(&snapshot->running, g_array_unref);
}

static Running running_of(const Snapshot *snapshot, const PlanJob *job)
{
    const Shape *shape = &job->shapes[job->shape];
    return (Running){.end_s = job->since_s + job->work_s / shape->speed,
                     .power_w = snapshot_shape_w(snapshot, shape),
                     .nodes = shape->nodes,
                     .job = (PlanJob *)job};
}

/* The index of the first running job that ends before a time. */
static guint find_earlier(const GArray *running, double end_s)
{
    guint low = 0, high = running->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(running, Running, middle).end_s < end_s)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void take(Snapshot *snapshot, int nodes, double power_w)
{
    snapshot->free_nodes -= nodes;
    snapshot->used_w = rint((snapshot->used_w + power_w) * 1e6) / 1e6; /* so that it cannot drift */
}

void snapshot_add(Snapshot *snapshot, PlanJob *job)
{
    if (job->shape != PLAN_QUEUED) {
        Running running = running_of(snapshot, job);
        g_array_insert_val(snapshot->running, find_earlier(snapshot->running, running.end_s),
                           running);
        take(snapshot, running.nodes, running.power_w);
        return;
    }
    Queued queued = {.least_nodes = job->shapes[0].nodes,
                     .least_time_s = (float)(job->work_s / job->shapes[job->n_shapes - 1].speed),
                     .least_w =
                         nextafterf((float)snapshot_shape_w(snapshot, job->shapes), -INFINITY),
                     .work_node_s = (float)(job->work_s * job->asked_nodes),
                     .job = job};
    guint at = snapshot->queue->len;
    while (at > 0 && g_array_index(snapshot->queue, Queued, at - 1).job->priority < job->priority)
        at--;
    g_array_insert_val(snapshot->queue, at, queued);
}

void snapshot_remove(Snapshot *snapshot, const PlanJob *job)
{
    guint at = 0;
    if (job->shape == PLAN_QUEUED) {
        while (g_array_index(snapshot->queue, Queued, at).job != job)
            at++;
        g_array_remove_index(snapshot->queue, at);
        return;
    }
    Running running = running_of(snapshot, job);
    at = find_earlier(snapshot->running, running.end_s) - 1;
    while (g_array_index(snapshot->running, Running, at).job != job)
        at--;
    g_array_remove_index(snapshot->running, at);
    take(snapshot, -running.nodes, -running.power_w);
}

double plan_job_work_s(const PlanJob *job, double time_s)
{
    if (job->shape == PLAN_QUEUED || time_s <= job->since_s)
        return job->work_s;
    return MAX(0, job->work_s - (time_s - job->since_s) * job->shapes[job->shape].speed);
}

int plan_job_lowest_cap(const PlanJob *job, int shape)
{
    while (shape > 0 && job->shapes[shape - 1].nodes == job->shapes[shape].nodes)
        shape--;
    return shape;
}
