/* First come, first served, and EASY backfilling, with watts as a second resource. A job keeps the
 * shape that it starts in. */
#include <math.h>

#include "plan/planner.h"

/* What is free at some time, if the running jobs end as they are expected to. */
typedef struct {
    double time_s;
    int nodes;
    double used_w;
    guint n_running; /* those that have not ended by then, which come first in the snapshot */
} FreeResources;

static FreeResources outlook_now(const Snapshot *snapshot)
{
    return (FreeResources){.time_s = snapshot->now_s,
                           .nodes = snapshot->free_nodes,
                           .used_w = snapshot->used_w,
                           .n_running = snapshot->running->len};
}

static void outlook_advance(FreeResources *outlook, const Snapshot *snapshot, double time_s)
{
    const Running *running = (Running *)snapshot->running->data;
    for (; outlook->n_running && running[outlook->n_running - 1].end_s <= time_s;
         outlook->n_running--) {
        outlook->nodes += running[outlook->n_running - 1].nodes;
        outlook->used_w -= running[outlook->n_running - 1].power_w;
    }
    outlook->time_s = time_s;
}

/* The lowest free power during a job that starts at the given time. */
static double headroom_w(const Snapshot *snapshot, FreeResources outlook, double time_s)
{
    const Budget *budget = &snapshot->site.budget;
    double end_s = outlook.time_s + snapshot->site.start_delay_s + time_s;
    double least_w = budget_at_w(budget, outlook.time_s) - outlook.used_w;
    for (BudgetStep step = budget_next(budget, outlook.time_s); step.from_s < end_s;
         step = budget_next(budget, step.from_s)) {
        /* A job that has just started may yet be delayed. */
        outlook_advance(&outlook, snapshot, step.from_s - snapshot->site.start_delay_s);
        least_w = MIN(least_w, step.power_w - outlook.used_w);
    }
    return snapshot_usable_w(snapshot, least_w);
}

/* The resources that later jobs may use without delaying the first job in the queue. */
typedef struct {
    double start_s;
    int spare_nodes;
    double spare_w;
} Reservation;

static const Reservation NO_RESERVATION = {INFINITY};

static Reservation reserve(const Snapshot *snapshot, const PlanJob *job)
{
    const Budget *budget = &snapshot->site.budget;
    FreeResources outlook = outlook_now(snapshot);
    for (int n_empty = 0; n_empty <= budget->n_steps; n_empty += outlook.n_running == 0) {
        double time_s = budget_next(budget, outlook.time_s).from_s;
        if (outlook.n_running)
            time_s =
                MIN(time_s, g_array_index(snapshot->running, Running, outlook.n_running - 1).end_s);
        if (isinf(time_s))
            break;
        outlook_advance(&outlook, snapshot, MAX(time_s, snapshot->now_s));
        for (int i = 0; i < job->n_shapes && job->shapes[i].nodes <= outlook.nodes; i++) {
            const Shape *shape = &job->shapes[i];
            double spare_w = headroom_w(snapshot, outlook, job->work_s / shape->speed) -
                             snapshot_shape_w(snapshot, shape);
            if (spare_w >= 0)
                return (Reservation){outlook.time_s, outlook.nodes - shape->nodes, spare_w};
        }
    }
    return NO_RESERVATION;
}

/* The fastest shape that can start now, or PLAN_QUEUED. While others wait, a job takes no more than
 * its nodes' share of the free power if a lower cap will do. */
static int find_shape(const Snapshot *snapshot, const PlanJob *job, const Reservation *reservation)
{
    int found = PLAN_QUEUED;
    for (int i = 0; i < job->n_shapes && job->shapes[i].nodes <= snapshot->free_nodes; i++) {
        const Shape *shape = &job->shapes[i];
        double time_s = job->work_s / shape->speed, power_w = snapshot_shape_w(snapshot, shape);
        if (snapshot->now_s + time_s > reservation->start_s &&
            (shape->nodes > reservation->spare_nodes || power_w > reservation->spare_w))
            continue;
        double free_w = headroom_w(snapshot, outlook_now(snapshot), time_s);
        if (found != PLAN_QUEUED && snapshot->queue->len > 1)
            free_w *= (double)shape->nodes / snapshot->free_nodes;
        if (power_w <= free_w)
            found = i;
    }
    return found;
}

/* The next job from `at` on that might fit, judged by the figures cached in the queue. */
static guint next_candidate(const Snapshot *snapshot, guint at, const Reservation *reservation)
{
    const Queued *queue = (Queued *)snapshot->queue->data;
    double budget_w = budget_at_w(&snapshot->site.budget, snapshot->now_s);
    double free_w = snapshot_usable_w(snapshot, budget_w) - snapshot->used_w;
    /* For a job that ends before the reservation, and for one that does not. */
    const int nodes[] = {snapshot->free_nodes, MIN(snapshot->free_nodes, reservation->spare_nodes)};
    const double power_w[] = {free_w, MIN(free_w, reservation->spare_w)};
    float gap_s = (float)(reservation->start_s - snapshot->now_s + 1e-3);
    for (guint length = snapshot->queue->len; at < length; at++) {
        int is_late = queue[at].least_time_s > gap_s;
        if (queue[at].least_nodes <= nodes[is_late] && queue[at].least_w <= power_w[is_late])
            break;
    }
    return at;
}

PlanResult backfill_step(const Planner *planner, Snapshot *snapshot, GArray *decisions)
{
    const GArray *queue = snapshot->queue;
    PlanResult result = {.again_s = INFINITY, .reserved = NULL, .reserved_s = NAN};
    while (queue->len > 0 && !result.reserved) {
        PlanJob *job = g_array_index(queue, Queued, 0).job;
        int shape = find_shape(snapshot, job, &NO_RESERVATION);
        if (shape == PLAN_QUEUED)
            result.reserved = job;
        else
            planner_decide(snapshot, job, shape, 0, decisions);
    }
    double budget_w = budget_at_w(&snapshot->site.budget, snapshot->now_s);
    result.is_over_budget = snapshot->used_w > snapshot_usable_w(snapshot, budget_w);
    if (!result.reserved || planner->kind == PLANNER_FCFS || snapshot->free_nodes == 0)
        return result;

    Reservation reservation = reserve(snapshot, result.reserved);
    result.reserved_s = reservation.start_s;
    for (guint at = 1; snapshot->free_nodes > 0 &&
                       (at = next_candidate(snapshot, at, &reservation)) < queue->len;) {
        PlanJob *job = g_array_index(queue, Queued, at).job;
        int found = find_shape(snapshot, job, &reservation);
        if (found == PLAN_QUEUED) {
            at++;
            continue;
        }
        const Shape *shape = &job->shapes[found];
        if (snapshot->now_s + job->work_s / shape->speed > reservation.start_s) {
            reservation.spare_nodes -= shape->nodes;
            reservation.spare_w -= snapshot_shape_w(snapshot, shape);
        }
        planner_decide(snapshot, job, found, 0, decisions);
    }
    return result;
}
