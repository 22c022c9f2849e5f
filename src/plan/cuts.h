/* Keeps PARM from taking on more than a later step of the budget can feed. */
#pragma once

#include "plan/planner.h"

/* Whether lower caps alone could meet every cut in the budget, if a job took a new size. `lowest`
 * is that size's shape with the lowest cap. */
gboolean cuts_allow(const Planner *planner, const Snapshot *snapshot, const PlanJob *job,
                    int lowest);
