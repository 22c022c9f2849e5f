/* What a live cluster asks of the planner and a log never does. */
#include "check.h"
#include "plan/planner.h"

static const Shape SHAPES[] = {{4, 30, 0.7}, {4, 60, 1}};

static PlanJob job_in(int shape, double priority)
{
    return (PlanJob){SHAPES, 2, 4, .priority = priority, .shape = shape, .work_s = 100};
}

/* On 8 nodes that draw nothing but their caps. */
static PlanResult step(PlannerKind kind, double budget_w, double now_s, PlanJob *jobs, int n_jobs)
{
    Planner planner = planner_default(kind);
    Site site = {8, {&(BudgetStep){0, budget_w}, 1}};
    g_auto(Snapshot) snapshot = snapshot_new(&site, now_s);
    g_autoptr(GArray) decisions = g_array_new(FALSE, FALSE, sizeof(Decision));
    for (int i = 0; i < n_jobs; i++)
        snapshot_add(&snapshot, &jobs[i]);
    PlanResult result = planner_step(&planner, &snapshot, decisions);
    g_assert_true(result.is_over_budget || snapshot.used_w <= budget_w);
    return result;
}

static void a_higher_priority_goes_first(void)
{
    for (PlannerKind kind = PLANNER_FCFS; kind <= PLANNER_PARM; kind++) {
        PlanJob jobs[] = {job_in(1, 1), job_in(PLAN_QUEUED, 1), job_in(PLAN_QUEUED, 2)};
        step(kind, 480, 10, jobs, 3);
        g_assert_cmpint(jobs[1].shape, ==, PLAN_QUEUED);
        g_assert_cmpint(jobs[2].shape, ==, 1);
    }
}

static void a_sudden_cut_lowers_caps_as_far_as_they_go(void)
{
    PlanJob jobs[] = {job_in(1, 1), job_in(1, 2)};
    g_assert_false(step(PLANNER_PARM, 360, 10, jobs, 2).is_over_budget);
    g_assert_true(jobs[0].shape == 0 && jobs[1].shape == 1);
    g_assert_true(step(PLANNER_PARM, 200, 20, jobs, 2).is_over_budget);
    g_assert_true(jobs[0].shape == 0 && jobs[1].shape == 0);
}

static void a_job_past_its_estimate_keeps_its_nodes(void)
{
    for (PlannerKind kind = PLANNER_EASY; kind <= PLANNER_PARM; kind++) {
        PlanJob jobs[] = {job_in(1, 1), job_in(1, 1), job_in(PLAN_QUEUED, 1)};
        PlanResult result = step(kind, 480, 1e6, jobs, 3);
        g_assert_true(result.reserved == &jobs[2] && jobs[2].shape == PLAN_QUEUED);
        g_assert_false(result.reserved_s < 1e6);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(a_higher_priority_goes_first);
    ADD_TEST(a_sudden_cut_lowers_caps_as_far_as_they_go);
    ADD_TEST(a_job_past_its_estimate_keeps_its_nodes);
    return g_test_run();
}
