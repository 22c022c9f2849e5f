/* PARM's objective: what it is worth to run a job at some speed. docs/planning.md explains it. */
#pragma once

#include "plan/planner.h"

/* What all the jobs of one decision are judged by. */
typedef struct {
    const Planner *planner;
    double now_s;
    double nodes;
    double patience_s; /* the planner's, and more while the machine has work in hand */
} Appraisal;

typedef struct {
    double per_speed;
    double horizon_s; /* over which a pause must pay for itself, at a speed of 1 */
} Worth;

Appraisal worth_appraise(const Planner *planner, const Snapshot *snapshot);

Worth worth_of(const Appraisal *appraisal, const PlanJob *job);

static inline double worth_at(const Worth *worth, double speed, double pause_s)
{
    return worth->per_speed * worth->horizon_s / (worth->horizon_s / speed + pause_s);
}

/* Whether a queued job now goes before all others. */
static inline gboolean worth_is_overdue(const Appraisal *appraisal, const PlanJob *job)
{
    return appraisal->planner->objective == OBJECTIVE_RESPONSE &&
           appraisal->now_s - job->submit_s >= appraisal->patience_s;
}
