/* PARM: every decision is one allocation among the running jobs and the head of the queue. */
#include <math.h>
#include <stdlib.h>

#include "plan/allocate.h"
#include "plan/cuts.h"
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

    Appraisal appraisal;
    int spare_nodes; /* what the reserved job will leave, for jobs that are still running then */
    double spare_w;
} Round;

static gboolean may_resize(const Round *round, const PlanJob *job)
{
    double now_s = round->snapshot->now_s;
    return job->is_malleable && now_s >= job->since_s &&
           now_s >= job->resized_s + round->planner->resize.min_interval_s;
}

static double reserved_s(const Round *round)
{
    return round->verdict.reserved ? round->verdict.reserved_s : INFINITY;
}

/* The most nodes on which a queued job may run past the reservation. It takes its least shape out
 * of what the reserved job will leave, and must be able to go back to that. */
static int take_spare(Round *round, const PlanJob *job)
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

static gboolean may_start(const Round *round, const PlanJob *job, const Shape *shape, int most_late)
{
    return shape->nodes <= round->room_nodes &&
           snapshot_shape_w(round->snapshot, shape) <= round->room_w &&
           (shape->nodes <= most_late ||
            round->snapshot->now_s + job->work_s / shape->speed <= reserved_s(round));
}

/* Offers the allocator those shapes of a job that are allowed. Returns the least, or NULL. */
static const Option *offer(Round *round, PlanJob *job, gboolean is_required)
{
    const Snapshot *snapshot = round->snapshot;
    gboolean is_queued = job->shape == PLAN_QUEUED, is_allowed = FALSE;
    gboolean is_free = is_queued || may_resize(round, job);
    int most_late = is_queued ? take_spare(round, job) : 0;
    Worth worth = worth_of(&round->appraisal, job);
    Claim claim = {(int)round->options->len, 0, is_required};
    g_array_set_size(round->options, claim.first + job->n_shapes);
    g_array_set_size(round->shapes, claim.first + job->n_shapes);
    double pause_s = 0;
    for (int i = 0; i < job->n_shapes; i++) {
        const Shape *shape = &job->shapes[i];
        if (i == 0 || shape->nodes != shape[-1].nodes) {
            is_allowed = (!is_queued && shape->nodes == job->shapes[job->shape].nodes) ||
                         (is_free && cuts_allow(round->planner, snapshot, job, i));
            pause_s = is_allowed ? planner_pause_s(round->planner, job, i) : 0;
        }
        if (!is_allowed || (is_queued && !may_start(round, job, shape, most_late)))
            continue;
        int at = claim.first + claim.n_options++;
        g_array_index(round->shapes, int, at) = i;
        g_array_index(round->options, Option, at) =
            (Option){shape->nodes, snapshot_shape_w(snapshot, shape),
                     worth_at(&worth, shape->speed, pause_s)};
    }
    g_array_set_size(round->options, claim.first + claim.n_options);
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

/* When the required jobs leave room for another at its least, and what is spare then. Those that
 * are about to start are taken to run in their least shape. */
static double expected_start_s(Round *round, const PlanJob *job)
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
        round->spare_nodes = nodes - job->shapes[0].nodes;
        round->spare_w = power_w - snapshot_shape_w(snapshot, job->shapes);
        if (round->spare_nodes >= 0 && round->spare_w >= 0)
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
        if (!worth_is_overdue(&round->appraisal, job))
            continue;
        is_offered[i] = TRUE;
        if (has_room(round, job))
            offer(round, job, TRUE);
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
    double end_by_s = reserved_s(round);

    g_autofree Place *places = g_new(Place, snapshot->queue->len + 1);
    guint n = 0;
    for (guint i = 0; i < snapshot->queue->len; i++) {
        if (queue[i].least_nodes > round->room_nodes || is_offered[i] ||
            (snapshot->now_s + queue[i].least_time_s > end_by_s &&
             queue[i].least_nodes > round->spare_nodes) ||
            !has_room(round, queue[i].job))
            continue;
        Worth worth = worth_of(&round->appraisal, queue[i].job);
        double value = worth_at(&worth, queue[i].job->shapes[0].speed, 0);
        places[n++] = (Place){-value / queue[i].least_nodes, i};
    }
    qsort(places, n, sizeof *places, by_key);
    double nodes = 0;
    for (guint i = 0;
         i < n && (i < LEAST_CANDIDATES || nodes < QUEUE_COVER * (double)round->room_nodes); i++) {
        const Option *least = offer(round, queue[places[i].index].job, FALSE);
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
        if (to->nodes > from->nodes &&
            !cuts_allow(round->planner, round->snapshot, job, plan_job_lowest_cap(job, shape)))
            shape = job->shape == PLAN_QUEUED ? PLAN_QUEUED : plan_job_lowest_cap(job, job->shape);
        if (shape != job->shape)
            planner_decide(round->snapshot, job, shape, planner_pause_s(round->planner, job, shape),
                           decisions);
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
    Round round = {planner,
                   snapshot,
                   snapshot->site.nodes,
                   usable_w,
                   {INFINITY, NULL, NAN},
                   options,
                   shapes,
                   claims,
                   jobs,
                   worth_appraise(planner, snapshot)};
    for (guint i = 0; i < snapshot->running->len; i++)
        offer(&round, g_array_index(snapshot->running, Running, i).job, TRUE);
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
