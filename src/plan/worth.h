/* PARM's objective: what it is worth to run a job at some speed. */
#pragma once

#include "plan/planner.h"

typedef struct {
    double per_speed;
    double horizon_s; /* over which a pause must pay for itself, at a speed of 1 */
} Worth;

Worth worth_of(const Planner *planner, const PlanJob *job, double now_s);

static inline double worth_at(const Worth *worth, double speed, double pause_s)
{
    return worth->per_speed * worth->horizon_s / (worth->horizon_s / speed + pause_s);
}

/* Whether a queued job now goes before all others. */
gboolean worth_is_overdue(const Planner *planner, const PlanJob *job, double now_s);
