#include "plan/planner.h"

#include <math.h>

Planner planner_default(PlannerKind kind)
{
    return (Planner){
        .kind = kind,
        .alpha = 0.5,
        .patience_s = 32 * 3600,
        .resize = {.node_bytes = 2e9,
                   .link_bytes_per_s = 1e9,
                   .boot_s = 72.73,
                   .boot_per_node_s = 0.01904,
                   .min_interval_s = 500},
        .gap = 1e-3,
        .work_limit = 20000,
    };
}

PlanResult planner_step(const Planner *planner, Snapshot *snapshot, GArray *decisions)
{
    PlanResult result =
        (planner->kind == PLANNER_PARM ? parm_step : backfill_step)(planner, snapshot, decisions);
    double change_s = budget_next(&snapshot->site.budget, snapshot->now_s).from_s;
    result.again_s = MIN(result.again_s, change_s);
    return result;
}

/* Whether the budget, now or later, stays high enough for long enough. */
static gboolean has_window(const Snapshot *snapshot, double power_w, double time_s)
{
    const Budget *budget = &snapshot->site.budget;
    BudgetStep step = {snapshot->now_s, budget_at_w(budget, snapshot->now_s)};
    double open_s = step.from_s;
    for (int i = 0; i <= 2 * budget->n_steps && isfinite(step.from_s); i++) {
        BudgetStep next = budget_next(budget, step.from_s);
        if (power_w > snapshot_usable_w(snapshot, step.power_w))
            open_s = next.from_s;
        else if (open_s + snapshot->site.start_delay_s + time_s <= next.from_s)
            return TRUE;
        step = next;
    }
    return open_s == snapshot->now_s;
}

gboolean planner_can_run(const Planner *planner, const Snapshot *snapshot, const PlanJob *job)
{
    for (int i = 0; i < job->n_shapes && job->shapes[i].nodes <= snapshot->site.nodes; i++) {
        const Shape *shape = &job->shapes[i];
        if ((planner->kind != PLANNER_PARM || plan_job_lowest_cap(job, i) == i) &&
            has_window(snapshot, snapshot_shape_w(snapshot, shape), job->work_s / shape->speed))
            return TRUE;
    }
    return FALSE;
}

double planner_resize_s(const Planner *planner, const PlanJob *job, int from_nodes, int to_nodes)
{
    if (from_nodes == to_nodes)
        return 0;
    const ResizeCost *cost = &planner->resize;
    double moved = cost->node_bytes * job->asked_nodes *
                   (1 - (double)MIN(from_nodes, to_nodes) / MAX(from_nodes, to_nodes));
    double bisection = 2 * cost->link_bytes_per_s * cbrt((double)from_nodes * from_nodes);
    double boot_s = cost->boot_s + cost->boot_per_node_s * (to_nodes - from_nodes);
    return job->restart_s + moved / bisection + (to_nodes > from_nodes ? boot_s : 0);
}

double planner_pause_s(const Planner *planner, const PlanJob *job, int shape)
{
    return job->shape == PLAN_QUEUED ? 0
                                     : planner_resize_s(planner, job, job->shapes[job->shape].nodes,
                                                        job->shapes[shape].nodes);
}

void planner_decide(Snapshot *snapshot, PlanJob *job, int shape, double pause_s, GArray *decisions)
{
    Decision decision = {job, job->shape, pause_s};
    double now_s = snapshot->now_s;
    snapshot_remove(snapshot, job);
    if (job->shape == PLAN_QUEUED || job->shapes[job->shape].nodes != job->shapes[shape].nodes)
        job->resized_s = now_s;
    job->work_s = plan_job_work_s(job, now_s);
    job->since_s = (job->shape == PLAN_QUEUED ? now_s : MAX(now_s, job->since_s)) + pause_s;
    job->shape = shape;
    snapshot_add(snapshot, job);
    g_array_append_val(decisions, decision);
}
