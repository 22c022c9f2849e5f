#include "plan/budget_cuts.h"

#include <math.h>

/* When a job ends if it takes a size now, and has the lowest cap from then on. */
static double latest_end_s(const Planner *planner, const Snapshot *snapshot, const PlanJob *job,
                           int lowest)
{
    double now_s = snapshot->now_s, from_s = job->shape == PLAN_QUEUED ? now_s : job->since_s;
    gboolean is_new = job->shape == PLAN_QUEUED || job->resized_s == now_s ||
                      job->shapes[job->shape].nodes < job->shapes[lowest].nodes;
    return MAX(now_s, from_s) + (is_new ? snapshot->site.start_delay_s : 0) +
           planner_pause_s(planner, job, lowest) +
           plan_job_work_s(job, now_s) / job->shapes[lowest].speed;
}

/* A job's power at its lowest cap, if it may still run at some time. */
static double least_w_at(const BudgetCuts *cuts, const PlanJob *job, double time_s)
{
    if (job->shape == PLAN_QUEUED)
        return 0;
    int lowest = plan_job_lowest_cap(job, job->shape);
    return latest_end_s(cuts->planner, cuts->snapshot, job, lowest) > time_s
               ? snapshot_shape_w(cuts->snapshot, &job->shapes[lowest])
               : 0;
}

static double load_w(BudgetCuts *cuts, double time_s)
{
    for (int i = 0; i < cuts->n_loads; i++) {
        if (cuts->loads[i].from_s == time_s)
            return cuts->loads[i].power_w;
    }
    const GArray *running = cuts->snapshot->running;
    BudgetStep load = {time_s, 0};
    for (guint i = 0; i < running->len; i++)
        load.power_w += least_w_at(cuts, g_array_index(running, Running, i).job, time_s);
    if (cuts->n_loads < CUTS_REMEMBERED)
        cuts->loads[cuts->n_loads++] = load;
    return load.power_w;
}

gboolean budget_cuts_allow(BudgetCuts *cuts, const PlanJob *job, int lowest)
{
    const Planner *planner = cuts->planner;
    const Snapshot *snapshot = cuts->snapshot;
    const Budget *budget = &snapshot->site.budget;
    if (budget->n_steps == 1)
        return TRUE;
    double end_s = latest_end_s(planner, snapshot, job, lowest), least_w = INFINITY;
    double power_w = snapshot_shape_w(snapshot, &job->shapes[lowest]);
    /* Jobs that shrink are not checked against each other, so none may reach a new cut. */
    double checked_s = INFINITY;
    if (job->shape != PLAN_QUEUED && lowest < job->shape)
        checked_s = latest_end_s(planner, snapshot, job, plan_job_lowest_cap(job, job->shape));
    double before_w = budget_at_w(budget, snapshot->now_s);
    for (BudgetStep step = budget_next(budget, snapshot->now_s); step.from_s < end_s;
         step = budget_next(budget, step.from_s)) {
        if (step.from_s >= checked_s && step.power_w < before_w)
            return FALSE;
        before_w = step.power_w;
        if (step.power_w < least_w &&
            power_w + load_w(cuts, step.from_s) - least_w_at(cuts, job, step.from_s) >
                snapshot_usable_w(snapshot, step.power_w))
            return FALSE;
        least_w = MIN(least_w, step.power_w);
    }
    return TRUE;
}
