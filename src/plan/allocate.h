/* PARM's integer programme: at most one option for each job, within the nodes and the watts, for
 * the highest total value.
 *
 * The answer comes with a proven bound. Work is counted and never timed, so the same problem
 * always gives the same answer. Power is taken to the nearest microwatt.
 */
#pragma once

#include <glib.h>

#define ALLOCATE_NONE (-1)

typedef struct {
    int nodes;
    double power_w;
    double value;
} Option;

/* A job. Its options are consecutive entries in the problem's array. */
typedef struct {
    int first, n_options;
    gboolean is_required; /* it must get one of them, as a running job must */
    int choice;           /* the answer: from 0 to n_options - 1, or ALLOCATE_NONE */
} AllocationJob;

typedef struct {
    const Option *options;
    AllocationJob *jobs;
    int n_jobs;
    int nodes;
    double budget_w;
    double gap;        /* stop once the bound is within this part of the value: 1e-4 is 0.01% */
    gint64 work_limit; /* or after trying about so many partial answers */
} AllocationProblem;

typedef enum {
    ALLOCATION_PROVEN,     /* within the gap */
    ALLOCATION_LIMITED,    /* feasible, but the work ran out before the gap was proven */
    ALLOCATION_INFEASIBLE, /* the required jobs cannot all fit */
    ALLOCATION_UNDECIDED,  /* so close to infeasible that neither could be shown */
} AllocationStatus;

typedef struct {
    AllocationStatus status;
    double value;
    double bound; /* no choice is worth more */
} AllocationResult;

AllocationResult allocate(const AllocationProblem *problem);
