/* Which jobs start, on how many nodes and under which caps. Ask on each arrival and completion:
 *
 *     Planner planner = planner_default(PLANNER_PARM);
 *     g_auto(Snapshot) snapshot = snapshot_new(&site, now_s);
 *     snapshot_add(&snapshot, &job);                       for each job, with shapes_list's shapes
 *     PlanResult result = planner_step(&planner, &snapshot, decisions);
 *
 * The decisions keep to the nodes and the budget now, and leave a way to keep to each later step of
 * the budget without stopping a job, provided that no job outlasts its estimate.
 */
#pragma once

#include "plan/snapshot.h"

typedef enum {
    PLANNER_FCFS,
    PLANNER_EASY, /* with several caps, each job gets one when it starts */
    PLANNER_PARM,
} PlannerKind;

typedef enum {
    OBJECTIVE_RESPONSE, /* the least work first, with ageing and a reservation */
    OBJECTIVE_PAPER,    /* speedup, weighted by (remaining time + age) to the power alpha */
} Objective;

/* A job that changes size pauses while its data moves, and while added nodes boot. */
typedef struct {
    double node_bytes; /* a job's data, for each node that it asked for */
    double link_bytes_per_s;
    double boot_s, boot_per_node_s;
    double min_interval_s; /* between a job's start or resize and its next resize */
} ResizeCost;

typedef struct {
    PlannerKind kind;
    Objective objective; /* the rest is for PARM */
    double alpha;
    double patience_s; /* after this wait, and part of the backlog, a job goes before all others */
    ResizeCost resize;
    double gap; /* for the allocator */
    gint64 work_limit;
} Planner;

/* The job, and the snapshot, already show the new shape. */
typedef struct {
    PlanJob *job;
    int before;     /* its shape until now, or PLAN_QUEUED */
    double pause_s; /* that a change of size costs */
} Decision;

typedef struct {
    double again_s;          /* when to ask again if no job comes or goes, or INFINITY */
    const PlanJob *reserved; /* the queued job that others must not delay, or NULL */
    double reserved_s;       /* when it is expected to start; NAN where that was not worked out */
    gboolean is_over_budget; /* the running jobs do not fit, even at their least */
} PlanResult;

Planner planner_default(PlannerKind kind);

/* Appends to an array of Decision. Those that free nodes or watts come first. */
PlanResult planner_step(const Planner *planner, Snapshot *snapshot, GArray *decisions);

/* Whether a queued job could start, now or later, if it had the machine to itself. */
gboolean planner_can_run(const Planner *planner, const Snapshot *snapshot, const PlanJob *job);

double planner_resize_s(const Planner *planner, const PlanJob *job, int from_nodes, int to_nodes);

/* For the policies' own files: */
double planner_pause_s(const Planner *planner, const PlanJob *job, int shape);
void planner_decide(Snapshot *snapshot, PlanJob *job, int shape, double pause_s, GArray *decisions);
PlanResult backfill_step(const Planner *planner, Snapshot *snapshot, GArray *decisions);
PlanResult parm_step(const Planner *planner, Snapshot *snapshot, GArray *decisions);
