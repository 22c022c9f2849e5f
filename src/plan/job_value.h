/* PARM's objective: what it is worth to run a job at some speed. docs/planning.md explains it. */
#pragma once

#include "plan/planner.h"

/* What the values of all jobs in one decision are computed from. */
typedef struct {
    const Planner *planner;
    double now_s;
    double nodes;
    double patience_s; /* the planner's, and more while the machine has work in hand */
} ValueBasis;

typedef struct {
    double per_speed;
    double horizon_s; /* over which a pause must pay for itself, at a speed of 1 */
} JobValue;

ValueBasis job_value_appraise(const Planner *planner, const Snapshot *snapshot);

JobValue job_value_of(const ValueBasis *basis, const PlanJob *job);

static inline double job_value_at(const JobValue *worth, double speed, double pause_s)
{
    return worth->per_speed * worth->horizon_s / (worth->horizon_s / speed + pause_s);
}

/* Whether a queued job now goes before all others. */
static inline gboolean job_value_is_overdue(const ValueBasis *basis, const PlanJob *job)
{
    return basis->planner->objective == OBJECTIVE_RESPONSE &&
           basis->now_s - job->submit_s >= basis->patience_s;
}
