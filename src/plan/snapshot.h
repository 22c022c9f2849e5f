/* A cluster at one instant, as the planner sees it. Jobs stay the caller's, and it knows only their
 * estimates. A caller may keep a snapshot up to date, or make a new one for each decision. */
#pragma once

#include "plan/budget.h"
#include "plan/shapes.h"

#define PLAN_QUEUED (-1)
#define PLAN_SLACK_W 4e-7 /* less than the microwatt to which power is counted */

typedef struct {
    const Shape *shapes; /* as shapes_list orders them */
    int n_shapes;
    int asked_nodes;
    double submit_s;
    double priority;       /* above zero. It orders the queue, and multiplies the job's value */
    gboolean is_malleable; /* it may change size while it runs */
    double restart_s;      /* what that costs it, besides what the planner's ResizeCost says */

    int shape;        /* the one that it runs in, or PLAN_QUEUED */
    double work_s;    /* the estimate of what is left at since_s, in seconds at a speed of 1 */
    double since_s;   /* it makes no progress before this */
    double resized_s; /* when it started or last changed size */
    gpointer data;    /* the caller's */
} PlanJob;

typedef struct {
    int nodes; /* that jobs can use, asleep or awake */
    Budget budget;
    double base_w;        /* a busy node counts this and its cap */
    double idle_w;        /* any other counts this, so that it can always be woken */
    double reserved_w;    /* what else the budget feeds, such as nodes that are out of service */
    double start_delay_s; /* the longest that a job can wait for its nodes to wake */
} Site;

/* These two cache what the planner's inner loops read. */
typedef struct {
    int least_nodes;
    float least_time_s;
    float least_w; /* rounded down */
    float work_node_s;
    PlanJob *job;
} Queued;

typedef struct {
    double end_s; /* by its estimate */
    double power_w;
    int nodes;
    PlanJob *job;
} Running;

typedef struct {
    double now_s;
    Site site;
    GArray *queue;   /* of Queued, by falling priority and then in the order of adding */
    GArray *running; /* of Running, from the last to end to the first */
    int free_nodes;
    double used_w; /* by jobs, above what their nodes count when idle */
} Snapshot;

Snapshot snapshot_new(const Site *site, double now_s);
void snapshot_clear(Snapshot *snapshot);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Snapshot, snapshot_clear)

/* A job, whether queued or running, must not be changed between these two. */
void snapshot_add(Snapshot *snapshot, PlanJob *job);
void snapshot_remove(Snapshot *snapshot, const PlanJob *job);

/* The power that a shape adds to that of idle nodes. */
static inline double snapshot_shape_w(const Snapshot *snapshot, const Shape *shape)
{
    return shape->nodes * (shape->cap_w + snapshot->site.base_w - snapshot->site.idle_w);
}

/* What a budget leaves for jobs, above idle nodes. */
static inline double snapshot_usable_w(const Snapshot *snapshot, double budget_w)
{
    return budget_w - snapshot->site.reserved_w - snapshot->site.nodes * snapshot->site.idle_w +
           PLAN_SLACK_W;
}

/* The estimate of the work that a job has left at some time. */
double plan_job_work_s(const PlanJob *job, double time_s);

/* The first shape of the same size, which has the lowest cap. */
int plan_job_lowest_cap(const PlanJob *job, int shape);
