/* PARM: every decision is one allocation among the running jobs and the head of the queue. */
#include <math.h>
#include <stdlib.h>

#include "plan/allocate.h"
#include "plan/budget_cuts.h"
#include "plan/job_value.h"

/* Queued jobs are offered to the allocator until they could fill the machine QUEUE_COVER times,
 * or until there are this many. */
#define QUEUE_COVER 2
#define LEAST_CANDIDATES 8

/* With more running jobs than this, a decision revises the large ones and a few others in turn. */
#define MOST_REVISED 256
#define REVISED_IN_TURN 48

typedef struct {
    const Planner *planner;
    Snapshot *snapshot;
    int room_nodes; /* what would be left with every required job at its least */
    double room_w;
    PlanResult result;

    GArray *options, *shapes; /* of Option, and the index of each one's shape */
    GArray *allocation_jobs;
    GPtrArray *jobs; /* one for each entry */

    GArray *held; /* of Running: the jobs that this decision leaves as they are */
    ValueBasis basis;
    BudgetCuts cuts;
    int spare_nodes; /* what the reserved job will leave, for jobs that are still running then */
    double spare_w;
} ParmPass;

static gboolean may_resize(const ParmPass *round, const PlanJob *job)
{
    double now_s = round->snapshot->now_s;
    return job->is_malleable && now_s >= job->since_s &&
           now_s >= job->resized_s + round->planner->resize.min_interval_s;
}

static double reserved_s(const ParmPass *round)
{
    return round->result.reserved ? round->result.reserved_s : INFINITY;
}

/* The most nodes on which a queued job may run past the reservation. Its smallest shape must fit
 * in what the reserved job leaves free, and it must be able to shrink to that shape. */
static int take_spare(ParmPass *round, const PlanJob *job)
{
    const Shape *least = job->shapes;
    double power_w = snapshot_shape_w(round->snapshot, least);
    if (round->snapshot->now_s + job->work_s / least->speed <= reserved_s(round) ||
        least->nodes > round->spare_nodes || power_w > round->spare_w)
        return 0;
    round->spare_nodes -= least->nodes;
    round->spare_w -= power_w;
    return job->is_malleable ? G_MAXINT : least->nodes;
}

static gboolean may_start(const ParmPass *round, const PlanJob *job, const Shape *shape,
                          int most_late)
{
    return shape->nodes <= round->room_nodes &&
           snapshot_shape_w(round->snapshot, shape) <= round->room_w &&
           (shape->nodes <= most_late ||
            round->snapshot->now_s + job->work_s / shape->speed <= reserved_s(round));
}

/* Offers the allocator those shapes of a job that are allowed. Returns the least, or NULL. */
static const Option *offer(ParmPass *round, PlanJob *job, gboolean is_required)
{
    const Snapshot *snapshot = round->snapshot;
    gboolean is_queued = job->shape == PLAN_QUEUED, is_allowed = FALSE;
    gboolean is_free = is_queued || may_resize(round, job);
    int most_late = is_queued ? take_spare(round, job) : 0;
    JobValue worth = job_value_of(&round->basis, job);
    AllocationJob entry = {
        .first = (int)round->options->len, .n_options = 0, .is_required = is_required};
    g_array_set_size(round->options, entry.first + job->n_shapes);
    g_array_set_size(round->shapes, entry.first + job->n_shapes);
    double pause_s = 0;
    for (int i = 0; i < job->n_shapes; i++) {
        const Shape *shape = &job->shapes[i];
        if (i == 0 || shape->nodes != shape[-1].nodes) {
            is_allowed = (!is_queued && shape->nodes == job->shapes[job->shape].nodes) ||
                         (is_free && budget_cuts_allow(&round->cuts, job, i));
            pause_s = is_allowed ? planner_pause_s(round->planner, job, i) : 0;
        }
        if (!is_allowed || (is_queued && !may_start(round, job, shape, most_late)))
            continue;
        int at = entry.first + entry.n_options++;
        g_array_index(round->shapes, int, at) = i;
        g_array_index(round->options, Option, at) =
            (Option){shape->nodes, snapshot_shape_w(snapshot, shape),
                     job_value_at(&worth, shape->speed, pause_s)};
    }
    g_array_set_size(round->options, entry.first + entry.n_options);
    if (entry.n_options == 0)
        return NULL;
    g_array_append_val(round->allocation_jobs, entry);
    g_ptr_array_add(round->jobs, job);
    const Option *least = &g_array_index(round->options, Option, entry.first);
    if (is_required) {
        round->room_nodes -= least->nodes;
        round->room_w -= least->power_w;
    }
    return least;
}

typedef struct {
    double key;
    guint index;
} QueuePosition;

static int by_key(const void *a, const void *b)
{
    const QueuePosition *x = a, *y = b;
    return x->key != y->key ? (x->key > y->key) - (x->key < y->key)
                            : (x->index > y->index) - (x->index < y->index);
}

static int by_end(const void *a, const void *b)
{
    const Running *x = a, *y = b;
    return (x->end_s > y->end_s) - (x->end_s < y->end_s);
}

/* When the running and required jobs leave room for this job's smallest shape. Also sets the
 * nodes and watts that are spare then. Jobs about to start are assumed to take their smallest
 * shape. */
static double expected_start_s(ParmPass *round, const PlanJob *job)
{
    const Snapshot *snapshot = round->snapshot;
    g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(Running));
    g_array_append_vals(ends, round->held->data, round->held->len);
    for (guint i = 0; i < round->jobs->len; i++) {
        const PlanJob *other = round->jobs->pdata[i];
        const Option *least = &g_array_index(
            round->options, Option, g_array_index(round->allocation_jobs, AllocationJob, i).first);
        double left_s =
            plan_job_work_s(other, snapshot->now_s) / other->shapes[MAX(other->shape, 0)].speed;
        g_array_append_vals(ends,
                            (&(Running){.end_s = snapshot->now_s + left_s,
                                        .power_w = least->power_w,
                                        .nodes = least->nodes}),
                            1);
    }
    g_array_sort(ends, by_end);
    round->spare_nodes = round->room_nodes - job->shapes[0].nodes;
    round->spare_w = round->room_w - snapshot_shape_w(snapshot, job->shapes);
    for (guint i = 0; i < ends->len; i++) {
        const Running *end = &g_array_index(ends, Running, i);
        round->spare_nodes += end->nodes;
        round->spare_w += end->power_w;
        if (round->spare_nodes >= 0 && round->spare_w >= 0)
            return MAX(end->end_s, snapshot->now_s);
    }
    return INFINITY;
}

static gboolean has_room(const ParmPass *round, const PlanJob *job)
{
    return job->shapes[0].nodes <= round->room_nodes &&
           snapshot_shape_w(round->snapshot, job->shapes) <= round->room_w;
}

/* Jobs that have waited too long start in the order of the queue, whatever their value. The first
 * that cannot gets a reservation. */
static void offer_overdue(ParmPass *round, gboolean *is_offered)
{
    const GArray *queue = round->snapshot->queue;
    for (guint i = 0; i < queue->len && !round->result.reserved; i++) {
        PlanJob *job = g_array_index(queue, Queued, i).job;
        if (!job_value_is_overdue(&round->basis, job))
            continue;
        is_offered[i] = TRUE;
        if (has_room(round, job))
            offer(round, job, TRUE);
        else if (isfinite(round->result.reserved_s = expected_start_s(round, job)))
            round->result.reserved = job;
    }
}

static void offer_queue(ParmPass *round)
{
    const Snapshot *snapshot = round->snapshot;
    const Queued *queue = (Queued *)snapshot->queue->data;
    g_autofree gboolean *is_offered = g_new0(gboolean, snapshot->queue->len + 1);
    offer_overdue(round, is_offered);
    double end_by_s = reserved_s(round);

    g_autofree QueuePosition *places = g_new(QueuePosition, snapshot->queue->len + 1);
    guint n = 0;
    for (guint i = 0; i < snapshot->queue->len; i++) {
        if (queue[i].least_nodes > round->room_nodes || queue[i].least_w > round->room_w ||
            is_offered[i] ||
            (snapshot->now_s + queue[i].least_time_s > end_by_s &&
             queue[i].least_nodes > round->spare_nodes))
            continue;
        JobValue worth = job_value_of(&round->basis, queue[i].job);
        double value = job_value_at(&worth, queue[i].job->shapes[0].speed, 0);
        places[n++] = (QueuePosition){-value / queue[i].least_nodes, i};
    }
    qsort(places, n, sizeof *places, by_key);
    double nodes = 0;
    for (guint i = 0;
         i < n && (i < LEAST_CANDIDATES || nodes < QUEUE_COVER * (double)round->room_nodes); i++) {
        const Option *least = offer(round, queue[places[i].index].job, FALSE);
        nodes += least ? least->nodes : 0;
    }
}

/* With `is_freeing`, applies the choices that need no more nodes or watts than the job has.
 * Without it, applies the rest. */
static void apply(ParmPass *round, gboolean is_freeing, GArray *decisions)
{
    for (guint i = 0; i < round->jobs->len; i++) {
        AllocationJob *entry = &g_array_index(round->allocation_jobs, AllocationJob, i);
        if (entry->choice == ALLOCATE_NONE)
            continue;
        PlanJob *job = round->jobs->pdata[i];
        int shape = g_array_index(round->shapes, int, entry->first + entry->choice);
        const Shape *from = job->shape == PLAN_QUEUED ? &(Shape){0} : &job->shapes[job->shape];
        const Shape *to = &job->shapes[shape];
        if (is_freeing && (to->nodes > from->nodes || snapshot_shape_w(round->snapshot, to) >
                                                          snapshot_shape_w(round->snapshot, from)))
            continue;
        entry->choice = ALLOCATE_NONE;
        /* Jobs that start or grow were checked against the cuts only one at a time. */
        if (to->nodes > from->nodes &&
            !budget_cuts_allow(&round->cuts, job, plan_job_lowest_cap(job, shape)))
            shape = job->shape == PLAN_QUEUED ? PLAN_QUEUED : plan_job_lowest_cap(job, job->shape);
        if (shape == job->shape)
            continue;
        planner_decide(round->snapshot, job, shape, planner_pause_s(round->planner, job, shape),
                       decisions);
        if (job->resized_s == round->snapshot->now_s)
            round->cuts = (BudgetCuts){.planner = round->planner, .snapshot = round->snapshot};
    }
}

/* A job that could not be resized this time may be worth resizing once it can. */
static double next_resize_s(const ParmPass *round)
{
    const Snapshot *snapshot = round->snapshot;
    double first_s = INFINITY;
    for (guint i = 0; i < round->jobs->len; i++) {
        const PlanJob *job = round->jobs->pdata[i];
        if (job->shape == PLAN_QUEUED || !job->is_malleable || job->resized_s == snapshot->now_s)
            continue;
        double time_s = MAX(job->since_s, job->resized_s + round->planner->resize.min_interval_s);
        gboolean could_grow = job->shapes[job->shape].nodes < job->shapes[job->n_shapes - 1].nodes;
        if (time_s > snapshot->now_s && (could_grow || snapshot->queue->len > 0))
            first_s = MIN(first_s, time_s);
    }
    return first_s;
}

/* Offers the running jobs to the allocator. Jobs that keep their shape are subtracted from the
 * problem's limits instead. While the budget is exceeded, all are offered. */
static void offer_running(ParmPass *round, AllocationProblem *problem)
{
    const Snapshot *snapshot = round->snapshot;
    guint n = snapshot->running->len;
    gboolean is_all = n <= MOST_REVISED || snapshot->used_w > problem->budget_w;
    guint first = is_all ? 0 : (guint)(fmod(fabs(snapshot->now_s) * G_SQRT2, 1) * n);
    int large_nodes = (snapshot->site.nodes - snapshot->free_nodes) / REVISED_IN_TURN;
    for (guint i = 0; i < n; i++) {
        const Running *running = &g_array_index(snapshot->running, Running, i);
        if (is_all || running->nodes >= large_nodes || (i + first) % (n / REVISED_IN_TURN) == 0) {
            offer(round, running->job, TRUE);
            continue;
        }
        g_array_append_val(round->held, *running);
        problem->nodes -= running->nodes;
        problem->budget_w -= running->power_w;
        round->room_nodes -= running->nodes;
        round->room_w -= running->power_w;
    }
}

PlanResult parm_step(const Planner *planner, Snapshot *snapshot, GArray *decisions)
{
    g_autoptr(GArray) options = g_array_sized_new(FALSE, FALSE, sizeof(Option), 1024);
    g_autoptr(GArray) shapes = g_array_sized_new(FALSE, FALSE, sizeof(int), 1024);
    g_autoptr(GArray) allocation_jobs = g_array_new(FALSE, FALSE, sizeof(AllocationJob));
    g_autoptr(GArray) held = g_array_new(FALSE, FALSE, sizeof(Running));
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    double budget_w = budget_at_w(&snapshot->site.budget, snapshot->now_s);
    AllocationProblem problem = {.nodes = snapshot->site.nodes,
                                 .budget_w = snapshot_usable_w(snapshot, budget_w),
                                 .gap = planner->gap,
                                 .work_limit = planner->work_limit};
    ParmPass round = {.planner = planner,
                      .snapshot = snapshot,
                      .room_nodes = problem.nodes,
                      .room_w = problem.budget_w,
                      .result = {.again_s = INFINITY, .reserved = NULL, .reserved_s = NAN},
                      .options = options,
                      .shapes = shapes,
                      .allocation_jobs = allocation_jobs,
                      .jobs = jobs,
                      .held = held,
                      .basis = job_value_appraise(planner, snapshot),
                      .cuts = {.planner = planner, .snapshot = snapshot}};
    offer_running(&round, &problem);
    guint n_running = allocation_jobs->len;
    offer_queue(&round);

    problem.options = (Option *)options->data;
    problem.jobs = (AllocationJob *)allocation_jobs->data;
    problem.n_jobs = (int)allocation_jobs->len;
    round.result.is_over_budget = isnan(allocate(&problem).value);
    for (guint i = 0; round.result.is_over_budget && i < allocation_jobs->len; i++)
        problem.jobs[i].choice = i < n_running ? 0 : ALLOCATE_NONE;
    apply(&round, TRUE, decisions);
    apply(&round, FALSE, decisions);
    round.result.again_s = next_resize_s(&round);
    return round.result;
}
