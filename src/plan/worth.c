#include "plan/worth.h"

#include <math.h>

#define SHORTEST_S 60.0 /* estimates say little below this */
#define HORIZON_S 3600.0

Worth worth_of(const Planner *planner, const PlanJob *job, double now_s)
{
    double work_s = MAX(plan_job_work_s(job, now_s), SHORTEST_S), age_s = now_s - job->submit_s;
    Worth worth = {job->priority, MIN(work_s, HORIZON_S)};
    if (planner->objective == OBJECTIVE_PAPER) {
        double slowest = job->shapes[0].speed;
        worth.per_speed *= pow(work_s / slowest + age_s, planner->alpha) / slowest;
    } else {
        worth.per_speed *= sqrt(job->asked_nodes / work_s) * (1 + age_s / planner->patience_s);
    }
    return worth;
}

gboolean worth_is_overdue(const Planner *planner, const PlanJob *job, double now_s)
{
    return planner->objective == OBJECTIVE_RESPONSE && now_s - job->submit_s >= planner->patience_s;
}
