#include "plan/sim/sim.h"

#include <math.h>

#include "plan/sim/event_queue.h"
#include "plan/sim/idle_nodes.h"
#include "plan/sim/profiles.h"

#define SLOWDOWN_FLOOR_S 10
#define SAME_TIME_S 2e-5 /* a job that ends so near to another event ends at it */

typedef struct {
    EndEvent end; /* first, so that the agenda leads back to the job */
    PlanJob plan;
    guint index;
    double spare_s; /* by which the estimate exceeds the work: what the planner cannot see */
    double knee_w;  /* the most that its CPUs draw */
    double start_s; /* when its nodes were first ready */
    double stretch_from_s;
} SimJob;

typedef struct {
    const JobLog *log;
    const Scenario *scenario;
    Snapshot snapshot;
    EventQueue *queue;
    IdleNodes pool;
    Profiles profiles;
    GArray *decisions;
    guint n_submitted;
    double unused_w;  /* of the running jobs' caps */
    Consumption used; /* so far, which may be past the last job that will run */
    SimResult outcome;
    gint *n_done;
} Sim;

static const LoggedJob *logged(const Sim *sim, guint index)
{
    return &g_array_index(sim->log->jobs, LoggedJob, index);
}

static double next_submit_s(const Sim *sim)
{
    return sim->n_submitted < sim->log->jobs->len
               ? logged(sim, sim->n_submitted)->submit_s * sim->scenario->arrival_scale
               : INFINITY;
}

static void retire(Sim *sim, SimJob *job)
{
    g_atomic_int_inc(sim->n_done);
    g_free((Shape *)job->plan.shapes);
    g_free(job);
}

static void give_up(Sim *sim, SimJob *job)
{
    g_array_append_val(sim->outcome.impossible, job->index);
    retire(sim, job);
}

static void submit(Sim *sim)
{
    const Scenario *scenario = sim->scenario;
    const LoggedJob *entry = logged(sim, sim->n_submitted);
    PassModel model = {0};
    JobRequest request = {.nodes = entry->nodes,
                          .min_nodes = 0,
                          .max_nodes = entry->nodes,
                          .model = &model,
                          .policy = &scenario->frequency};
    sim->outcome.n_fitted += profiles_next(&sim->profiles, entry, &model, &request.min_nodes);
    if (scenario->least_size > 0)
        request.min_nodes = (int)ceil(entry->nodes * scenario->least_size);
    if (scenario->resize == RESIZE_NONE)
        request.min_nodes = entry->nodes;

    SimJob *job = g_new(SimJob, 1);
    *job = (SimJob){.plan = {.asked_nodes = entry->nodes,
                             .restart_s = scenario->restart_s,
                             .submit_s = next_submit_s(sim),
                             .priority = 1,
                             .is_malleable = scenario->resize == RESIZE_MALLEABLE,
                             .shape = PLAN_QUEUED,
                             .work_s = entry->estimate_s,
                             .data = job},
                    .index = sim->n_submitted,
                    .spare_s = entry->estimate_s - entry->run_s,
                    .knee_w = response_drawn_w(&model.response, scenario->caps.uncapped_w)};
    sim->n_submitted++;
    job->plan.shapes = shapes_list(&request, &scenario->caps, &job->plan.n_shapes);
    if (entry->nodes > scenario->site.nodes ||
        !planner_can_run(&scenario->planner, &sim->snapshot, &job->plan)) {
        give_up(sim, job);
        return;
    }
    sim->outcome.first_s = MIN(sim->outcome.first_s, job->plan.submit_s);
    snapshot_add(&sim->snapshot, &job->plan);
}

/* Under a budget that does not repeat, a job can miss the last time that had enough for it. */
static void give_up_on_missed(Sim *sim)
{
    for (guint i = sim->snapshot.queue->len; i-- > 0;) {
        const PlanJob *plan = g_array_index(sim->snapshot.queue, Queued, i).job;
        if (!planner_can_run(&sim->scenario->planner, &sim->snapshot, plan)) {
            snapshot_remove(&sim->snapshot, plan);
            give_up(sim, plan->data);
        }
    }
}

static double unused_w(const SimJob *job, const Shape *shape)
{
    return shape->nodes * MAX(0, shape->cap_w - job->knee_w);
}

static void end_stretch(Sim *sim, SimJob *job, const Shape *shape)
{
    JobSegment stretch = {.job = job->index,
                          .nodes = shape->nodes,
                          .start_s = job->stretch_from_s,
                          .end_s = sim->snapshot.now_s,
                          .cap_w = shape->cap_w};
    sim->unused_w -= unused_w(job, shape);
    job->stretch_from_s = MAX(stretch.start_s, stretch.end_s);
    if (stretch.end_s <= stretch.start_s)
        return;
    sim->outcome.busy_node_s += shape->nodes * (stretch.end_s - stretch.start_s);
    if (sim->outcome.stretches)
        g_array_append_val(sim->outcome.stretches, stretch);
}

static void finish(Sim *sim, SimJob *job)
{
    const Shape *shape = &job->plan.shapes[job->plan.shape];
    double now_s = sim->snapshot.now_s;
    end_stretch(sim, job, shape);
    snapshot_remove(&sim->snapshot, &job->plan);
    idle_nodes_give(&sim->pool, shape->nodes, now_s);

    SimResult *outcome = &sim->outcome;
    double wait_s = job->start_s - job->plan.submit_s, response_s = now_s - job->plan.submit_s;
    outcome->n_jobs++;
    outcome->last_s = now_s;
    outcome->used = sim->used;
    outcome->wait_s += wait_s;
    outcome->response_s += response_s;
    outcome->slowdown += MAX(1, response_s / MAX(logged(sim, job->index)->run_s, SLOWDOWN_FLOOR_S));
    outcome->max_wait_s = MAX(outcome->max_wait_s, wait_s);
    outcome->max_response_s = MAX(outcome->max_response_s, response_s);
    if (outcome->waits_s)
        g_array_append_val(outcome->waits_s, wait_s);
    retire(sim, job);
}

static int nodes_gained(const Decision *decision)
{
    const PlanJob *plan = decision->job;
    return plan->shapes[plan->shape].nodes -
           (decision->before == PLAN_QUEUED ? 0 : plan->shapes[decision->before].nodes);
}

static void carry_out(Sim *sim, const Decision *decision)
{
    PlanJob *plan = decision->job;
    SimJob *job = plan->data;
    double now_s = sim->snapshot.now_s;
    int gained = nodes_gained(decision);
    double ready_s = gained > 0 ? idle_nodes_take(&sim->pool, gained, now_s) : now_s;
    if (ready_s > now_s) {
        snapshot_remove(&sim->snapshot, plan);
        plan->since_s += ready_s - now_s;
        snapshot_add(&sim->snapshot, plan);
    }
    if (decision->before == PLAN_QUEUED) {
        job->start_s = job->stretch_from_s = ready_s;
    } else {
        end_stretch(sim, job, &plan->shapes[decision->before]);
        sim->outcome.n_resizes += gained != 0;
    }
    const Shape *shape = &plan->shapes[plan->shape];
    sim->unused_w += unused_w(job, shape);
    event_queue_set(sim->queue, &job->end,
                    plan->since_s + MAX(0, plan->work_s - job->spare_s) / shape->speed);
}

static double plan(Sim *sim)
{
    g_array_set_size(sim->decisions, 0);
    PlanResult result = planner_step(&sim->scenario->planner, &sim->snapshot, sim->decisions);
    const Decision *decisions = (Decision *)sim->decisions->data;
    for (guint i = 0; i < sim->decisions->len; i++)
        idle_nodes_give(&sim->pool, -nodes_gained(&decisions[i]), sim->snapshot.now_s);
    for (guint i = 0; i < sim->decisions->len; i++)
        carry_out(sim, &decisions[i]);
    return result.again_s;
}

/* Adds up the power until the next event. */
static void advance(Sim *sim, double to_s)
{
    const Scenario *scenario = sim->scenario;
    SimResult *outcome = &sim->outcome;
    PowerStep step = {sim->snapshot.now_s,
                      sim->snapshot.used_w + sim->pool.n_asleep * scenario->sleep_w +
                          (scenario->site.nodes - sim->pool.n_asleep) * scenario->site.idle_w};
    sim->snapshot.now_s = to_s;
    if (to_s == step.from_s || isinf(outcome->first_s))
        return;
    Consumption *used = &sim->used;
    double energy_j = step.power_w * (to_s - step.from_s);
    used->energy_j += energy_j;
    used->drawn_j += energy_j - sim->unused_w * (to_s - step.from_s);
    used->peak_w = MAX(used->peak_w, step.power_w);
    used->is_billed =
        used->is_billed && tariff_charge(scenario->tariff, scenario->unix_s + step.from_s,
                                         scenario->unix_s + to_s, energy_j, &used->bill);
    if (outcome->power)
        g_array_append_val(outcome->power, step);
}

static gboolean has_work(const Sim *sim)
{
    return sim->n_submitted < sim->log->jobs->len || sim->queue->len || sim->snapshot.queue->len;
}

/* Every event of an instant is applied, and then the planner is asked once. */
static void run_events(Sim *sim)
{
    const Budget *budget = &sim->scenario->site.budget;
    double plan_s = INFINITY, planned_s = -INFINITY, change_s = INFINITY;
    for (double now_s = sim->snapshot.now_s; isfinite(now_s);) {
        advance(sim, now_s);
        if (event_queue_next_s(sim->queue) <= now_s + SAME_TIME_S || next_submit_s(sim) <= now_s)
            plan_s = MIN(plan_s, planned_s + sim->scenario->plan_every_s);
        while (event_queue_next_s(sim->queue) <= now_s + SAME_TIME_S)
            finish(sim, (SimJob *)event_queue_pop(sim->queue));
        while (next_submit_s(sim) <= now_s)
            submit(sim);
        if (change_s <= now_s && budget->period_s <= 0)
            give_up_on_missed(sim);
        if (!has_work(sim))
            break;
        if (plan_s <= now_s) {
            plan_s = plan(sim);
            planned_s = now_s;
        }
        double manage_s = idle_nodes_manage(&sim->pool, now_s);
        change_s = budget_next(budget, now_s).from_s;
        now_s = MIN(next_submit_s(sim), MIN(plan_s, manage_s));
        if (event_queue_next_s(sim->queue) < now_s - SAME_TIME_S)
            now_s = event_queue_next_s(sim->queue);
    }
}

SimResult sim_run(const JobLog *log, const Scenario *scenario, gint *n_done)
{
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    g_autoptr(GArray) decisions = g_array_new(FALSE, FALSE, sizeof(Decision));
    Sim sim = {.log = log, .scenario = scenario, .queue = queue, .decisions = decisions};
    double first_s = next_submit_s(&sim);
    sim.snapshot = snapshot_new(&scenario->site, first_s);
    sim.pool = idle_nodes_new(scenario, first_s);
    sim.profiles = profiles_new(scenario->seed, scenario->fitted, scenario->caps.uncapped_w);
    sim.outcome =
        (SimResult){.impossible = g_array_new(FALSE, FALSE, sizeof(guint)), .first_s = INFINITY};
    sim.used.is_billed = scenario->tariff != NULL;
    sim.n_done = n_done;
    if (scenario->keeps_history) {
        sim.outcome.stretches = g_array_new(FALSE, FALSE, sizeof(JobSegment));
        sim.outcome.power = g_array_new(FALSE, FALSE, sizeof(PowerStep));
        sim.outcome.waits_s = g_array_new(FALSE, FALSE, sizeof(double));
    }
    run_events(&sim);
    sim.outcome.n_wakes = sim.pool.n_wakes;
    snapshot_clear(&sim.snapshot);
    idle_nodes_clear(&sim.pool);
    profiles_clear(&sim.profiles);
    return sim.outcome;
}

void outcome_clear(SimResult *outcome)
{
    g_clear_pointer(&outcome->impossible, g_array_unref);
    g_clear_pointer(&outcome->stretches, g_array_unref);
    g_clear_pointer(&outcome->power, g_array_unref);
    g_clear_pointer(&outcome->waits_s, g_array_unref);
}
