/* Keeps PARM from taking on more than a later step of the budget can feed. */
#pragma once

#include "plan/planner.h"

#define CUTS_REMEMBERED 16

/* Initialise it with its first two members, and again whenever a job changes size. */
typedef struct {
    const Planner *planner;
    const Snapshot *snapshot;
    BudgetStep loads[CUTS_REMEMBERED]; /* the least power of the jobs that may still run then */
    int n_loads;
} BudgetCuts;

/* Whether lower caps alone could meet every cut in the budget, if a job took a new size. `lowest`
 * is that size's shape with the lowest cap. */
gboolean budget_cuts_allow(BudgetCuts *cuts, const PlanJob *job, int lowest);
