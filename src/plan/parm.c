/* PARM: every decision is one allocation among the running jobs and the head of the queue. */
#include <math.h>
#include <stdlib.h>

#include "plan/allocate.h"
#include "plan/planner.h"
#include "plan/worth.h"

/* The queued jobs on offer could fill the machine so many times over, or are this many. */
#define QUEUE_COVER 2
#define LEAST_CANDIDATES 8

typedef struct {
    const Planner *planner;
    Snapshot *snapshot;
    int room_nodes; /* what would be left with every required job at its least */
    double room_w;
    Verdict verdict;

    GArray *options, *shapes; /* of Option, and the index of each one's shape */
    GArray *claims;
    GPtrArray *jobs; /* one for each claim */
} Round;

static gboolean may_resize(const Round *round, const PlanJob *job)
{
    double now_s = round->snapshot->now_s;
    return job->is_malleable && now_s >= job->since_s &&
           now_s >= job->resized_s + round->planner->resize.min_interval_s;
}

static double pause_s(const Round *round, const PlanJob *job, int shape)
{
    return job->shape == PLAN_QUEUED
               ? 0
               : planner_resize_s(round->planner, job, job->shapes[job->shape].nodes,
                                  job->shapes[shape].nodes);
}

/* When a job ends if it takes a size now, and has the lowest cap from then on. */
static double latest_end_s(const Round *round, const PlanJob *job, int lowest)
{
    const Snapshot *snapshot = round->snapshot;
    double now_s = snapshot->now_s, from_s = job->shape == PLAN_QUEUED ? now_s : job->since_s;
    gboolean is_new = job->shape == PLAN_QUEUED || job->resized_s == now_s ||
                      job->shapes[job->shape].nodes < job->shapes[lowest].nodes;
    return MAX(now_s, from_s) + (is_new ? snapshot->site.start_delay_s : 0) +
           pause_s(round, job, lowest) + plan_job_work_s(job, now_s) / job->shapes[lowest].speed;
}

/* The power of the other jobs that may still run at some time, at their lowest caps. */
static double others_least_w(const Round *round, const PlanJob *job, double time_s)
{
    const GArray *running = round->snapshot->running;
    double power_w = 0;
    for (guint i = 0; i < running->len; i++) {
        const PlanJob *other = g_array_index(running, Running, i).job;
        int lowest = plan_job_lowest_cap(other, other->shape);
        if (other != job && latest_end_s(round, other, lowest) > time_s)
            power_w += snapshot_shape_w(round->snapshot, &other->shapes[lowest]);
    }
    return power_w;
}

/* Whether lower caps alone could meet every cut in the budget, if a job took a new size. */
static gboolean outlasts_cuts(const Round *round, const PlanJob *job, int lowest)
{
    const Snapshot *snapshot = round->snapshot;
    const Budget *budget = &snapshot->site.budget;
    if (budget->n_steps == 1)
        return TRUE;
    double end_s = latest_end_s(round, job, lowest), least_w = INFINITY;
    double power_w = snapshot_shape_w(snapshot, &job->shapes[lowest]);
    /* Jobs that shrink are not checked against each other, so none may reach a new cut. */
    double checked_s = INFINITY;
    if (job->shape != PLAN_QUEUED && lowest < job->shape)
        checked_s = latest_end_s(round, job, plan_job_lowest_cap(job, job->shape));
    double before_w = budget_at_w(budget, snapshot->now_s);
    for (BudgetStep step = budget_next(budget, snapshot->now_s); step.from_s < end_s;
         step = budget_next(budget, step.from_s)) {
        if (step.from_s >= checked_s && step.power_w < before_w)
            return FALSE;
        before_w = step.power_w;
        if (step.power_w < least_w && power_w + others_least_w(round, job, step.from_s) >
                                          snapshot_usable_w(snapshot, step.power_w))
            return FALSE;
        least_w = MIN(least_w, step.power_w);
    }
    return TRUE;
}

/* Offers the allocator those shapes of a job that are allowed. Returns the least, or NULL. */
static const Option *offer(Round *round, PlanJob *job, gboolean is_required, double end_by_s)
{
    const Snapshot *snapshot = round->snapshot;
    gboolean is_queued = job->shape == PLAN_QUEUED, is_allowed = FALSE;
    Worth worth = worth_of(round->planner, job, snapshot->now_s);
    Claim claim = {(int)round->options->len, 0, is_required};
    double pause = 0;
    for (int i = 0; i < job->n_shapes; i++) {
        const Shape *shape = &job->shapes[i];
        Option option = {shape->nodes, snapshot_shape_w(snapshot, shape)};
        if (i == 0 || shape->nodes != shape[-1].nodes) {
            is_allowed = (!is_queued && shape->nodes == job->shapes[job->shape].nodes) ||
                         ((is_queued || may_resize(round, job)) && outlasts_cuts(round, job, i));
            pause = is_allowed ? pause_s(round, job, i) : 0;
        }
        if (!is_allowed ||
            (is_queued && (option.nodes > round->room_nodes || option.power_w > round->room_w ||
                           snapshot->now_s + job->work_s / shape->speed > end_by_s)))
            continue;
        option.value = worth_at(&worth, shape->speed, pause);
        g_array_append_val(round->options, option);
        g_array_append_val(round->shapes, i);
        claim.n_options++;
    }
    if (claim.n_options == 0)
        return NULL;
    g_array_append_val(round->claims, claim);
    g_ptr_array_add(round->jobs, job);
    const Option *least = &g_array_index(round->options, Option, claim.first);
    if (is_required) {
        round->room_nodes -= least->nodes;
        round->room_w -= least->power_w;
    }
    return least;
}

typedef struct {
    double key;
    guint index;
} Place;

static int by_key(const void *a, const void *b)
{
    const Place *x = a, *y = b;
    return x->key != y->key ? (x->key > y->key) - (x->key < y->key)
                            : (x->index > y->index) - (x->index < y->index);
}

/* When the required jobs leave room for another at its least. Those that are about to start are
 * taken to run in their least shape. */
static double expected_start_s(const Round *round, const PlanJob *job)
{
    const Snapshot *snapshot = round->snapshot;
    g_autofree Place *ends = g_new(Place, round->jobs->len + 1);
    for (guint i = 0; i < round->jobs->len; i++) {
        const PlanJob *other = round->jobs->pdata[i];
        double speed = other->shapes[MAX(other->shape, 0)].speed;
        ends[i] = (Place){snapshot->now_s + plan_job_work_s(other, snapshot->now_s) / speed, i};
    }
    qsort(ends, round->jobs->len, sizeof *ends, by_key);
    int nodes = round->room_nodes;
    double power_w = round->room_w;
    for (guint i = 0; i < round->jobs->len; i++) {
        const Claim *claim = &g_array_index(round->claims, Claim, ends[i].index);
        nodes += g_array_index(round->options, Option, claim->first).nodes;
        power_w += g_array_index(round->options, Option, claim->first).power_w;
        if (nodes >= job->shapes[0].nodes && power_w >= snapshot_shape_w(snapshot, job->shapes))
            return ends[i].key;
    }
    return INFINITY;
}

static gboolean has_room(const Round *round, const PlanJob *job)
{
    return job->shapes[0].nodes <= round->room_nodes &&
           snapshot_shape_w(round->snapshot, job->shapes) <= round->room_w;
}

/* Jobs that have waited too long start in the order of the queue, whatever their value. The first
 * that cannot gets a reservation. */
static void offer_overdue(Round *round, gboolean *is_offered)
{
    const GArray *queue = round->snapshot->queue;
    for (guint i = 0; i < queue->len && !round->verdict.reserved; i++) {
        PlanJob *job = g_array_index(queue, Queued, i).job;
        if (!worth_is_overdue(round->planner, job, round->snapshot->now_s))
            continue;
        is_offered[i] = TRUE;
        if (has_room(round, job))
            offer(round, job, TRUE, INFINITY);
        else if (isfinite(round->verdict.reserved_s = expected_start_s(round, job)))
            round->verdict.reserved = job;
    }
}

static void offer_queue(Round *round)
{
    const Snapshot *snapshot = round->snapshot;
    const Queued *queue = (Queued *)snapshot->queue->data;
    g_autofree gboolean *is_offered = g_new0(gboolean, snapshot->queue->len + 1);
    offer_overdue(round, is_offered);
    double end_by_s = round->verdict.reserved ? round->verdict.reserved_s : INFINITY;

    g_autofree Place *places = g_new(Place, snapshot->queue->len + 1);
    guint n = 0;
    for (guint i = 0; i < snapshot->queue->len; i++) {
        if (queue[i].least_nodes > round->room_nodes || is_offered[i] ||
            snapshot->now_s + queue[i].least_time_s > end_by_s || !has_room(round, queue[i].job))
            continue;
        Worth worth = worth_of(round->planner, queue[i].job, snapshot->now_s);
        double value = worth_at(&worth, queue[i].job->shapes[0].speed, 0);
        places[n++] = (Place){-value / queue[i].least_nodes, i};
    }
    qsort(places, n, sizeof *places, by_key);
    double nodes = 0;
    for (guint i = 0;
         i < n && (i < LEAST_CANDIDATES || nodes < QUEUE_COVER * (double)round->room_nodes); i++) {
        const Option *least = offer(round, queue[places[i].index].job, FALSE, end_by_s);
        nodes += least ? least->nodes : 0;
    }
}

/* Applies the choices that take no more than a job has, or else the others. */
static void apply(Round *round, gboolean is_freeing, GArray *decisions)
{
    for (guint i = 0; i < round->jobs->len; i++) {
        Claim *claim = &g_array_index(round->claims, Claim, i);
        if (claim->choice == ALLOCATE_NONE)
            continue;
        PlanJob *job = round->jobs->pdata[i];
        int shape = g_array_index(round->shapes, int, claim->first + claim->choice);
        const Shape *from = job->shape == PLAN_QUEUED ? &(Shape){0} : &job->shapes[job->shape];
        const Shape *to = &job->shapes[shape];
        if (is_freeing && (to->nodes > from->nodes || snapshot_shape_w(round->snapshot, to) >
                                                          snapshot_shape_w(round->snapshot, from)))
            continue;
        claim->choice = ALLOCATE_NONE;
        /* Jobs that start or grow were checked against the cuts only one at a time. */
        if (to->nodes > from->nodes && !outlasts_cuts(round, job, plan_job_lowest_cap(job, shape)))
            shape = job->shape == PLAN_QUEUED ? PLAN_QUEUED : plan_job_lowest_cap(job, job->shape);
        if (shape != job->shape)
            planner_decide(round->snapshot, job, shape, pause_s(round, job, shape), decisions);
    }
}

/* A job that could not be resized this time may be worth resizing once it can. */
static double next_resize_s(const Round *round)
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

Verdict parm_step(const Planner *planner, Snapshot *snapshot, GArray *decisions)
{
    g_autoptr(GArray) options = g_array_sized_new(FALSE, FALSE, sizeof(Option), 1024);
    g_autoptr(GArray) shapes = g_array_sized_new(FALSE, FALSE, sizeof(int), 1024);
    g_autoptr(GArray) claims = g_array_new(FALSE, FALSE, sizeof(Claim));
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    double usable_w =
        snapshot_usable_w(snapshot, budget_at_w(&snapshot->site.budget, snapshot->now_s));
    Round round = {
        planner, snapshot, snapshot->site.nodes, usable_w, {INFINITY, NULL, NAN}, options, shapes,
        claims,  jobs};
    for (guint i = 0; i < snapshot->running->len; i++)
        offer(&round, g_array_index(snapshot->running, Running, i).job, TRUE, INFINITY);
    offer_queue(&round);

    AllocationProblem problem = {(Option *)options->data,
                                 (Claim *)claims->data,
                                 (int)claims->len,
                                 snapshot->site.nodes,
                                 usable_w,
                                 planner->gap,
                                 planner->work_limit};
    round.verdict.is_over_budget = isnan(allocate(&problem).value);
    for (guint i = 0; round.verdict.is_over_budget && i < claims->len; i++)
        problem.claims[i].choice = i < snapshot->running->len ? 0 : ALLOCATE_NONE;
    apply(&round, TRUE, decisions);
    apply(&round, FALSE, decisions);
    round.verdict.again_s = next_resize_s(&round);
    return round.verdict;
}
