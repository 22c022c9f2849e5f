/* The allocator against trying every choice. */
#include "check.h"
#include "plan/allocate.h"

#define MOST_JOBS 6
#define MOST_OPTIONS 4

static double best_from(const AllocationProblem *problem, int job, int nodes, double power_w)
{
    if (nodes > problem->nodes || power_w > problem->budget_w)
        return -INFINITY;
    if (job == problem->n_jobs)
        return 0;
    const AllocationJob *entry = &problem->jobs[job];
    double best = entry->is_required ? -INFINITY : best_from(problem, job + 1, nodes, power_w);
    for (int k = 0; k < entry->n_options; k++) {
        const Option *option = &problem->options[entry->first + k];
        best = fmax(best, option->value + best_from(problem, job + 1, nodes + option->nodes,
                                                    power_w + option->power_w));
    }
    return best;
}

static void check_choices(const AllocationProblem *problem, double value)
{
    Option total = {0};
    for (int i = 0; i < problem->n_jobs; i++) {
        const AllocationJob *entry = &problem->jobs[i];
        g_assert_true(entry->choice != ALLOCATE_NONE || !entry->is_required);
        if (entry->choice == ALLOCATE_NONE)
            continue;
        const Option *option = &problem->options[entry->first + entry->choice];
        total = (Option){total.nodes + option->nodes, total.power_w + option->power_w,
                         total.value + option->value};
    }
    g_assert_cmpint(total.nodes, <=, problem->nodes);
    g_assert_cmpfloat(total.power_w, <=, problem->budget_w);
    g_assert_cmpfloat(fabs(total.value - value), <, 1e-9);
}

/* Small whole numbers make many ties, and some values are zero or negative. */
static void every_answer_is_feasible_and_within_its_bound(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int n_infeasible = 0;
    for (int i = 0; i < 20000; i++) {
        Option options[MOST_JOBS * MOST_OPTIONS];
        AllocationJob jobs[MOST_JOBS];
        for (size_t k = 0; k < G_N_ELEMENTS(options); k++)
            options[k] = (Option){g_rand_int_range(random, 0, 9), g_rand_int_range(random, 0, 30),
                                  i % 2 ? g_rand_int_range(random, -2, 9) : g_rand_double(random)};
        for (int k = 0; k < MOST_JOBS; k++)
            jobs[k] = (AllocationJob){MOST_OPTIONS * g_rand_int_range(random, 0, MOST_JOBS),
                                      g_rand_int_range(random, 1, MOST_OPTIONS + 1),
                                      g_rand_int_range(random, 0, 3) == 0};
        AllocationProblem problem = {options,
                                     jobs,
                                     g_rand_int_range(random, 0, MOST_JOBS + 1),
                                     g_rand_int_range(random, 0, 25),
                                     g_rand_int_range(random, 0, 80),
                                     .work_limit = i % 3 ? 1000000 : 0};
        double best = best_from(&problem, 0, 0, 0);
        AllocationResult answer = allocate(&problem);
        g_assert_cmpint(answer.status == ALLOCATION_INFEASIBLE, ==, best == -INFINITY);
        n_infeasible += best == -INFINITY;
        if (best == -INFINITY)
            continue;
        check_choices(&problem, answer.value);
        g_assert_cmpfloat(answer.bound, >=, best - 1e-9);
        g_assert_true(answer.status == ALLOCATION_PROVEN || problem.work_limit == 0);
        g_assert_true(answer.status != ALLOCATION_PROVEN || answer.value >= best - 1e-9);
    }
    g_assert_cmpint(n_infeasible, >, 1000);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(every_answer_is_feasible_and_within_its_bound);
    return g_test_run();
}
