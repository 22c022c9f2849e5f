/* The splits, schedules and surveys of loops, on a virtual clock. --verbose shows the figures. */
#include <glpk.h>

#include "check.h"
#include "lib/loop/power_estimator.h"

enum {
    SEEDS = 500,
    ITERATIONS = 100000,
};

/* Devices as they truly are. */
typedef struct {
    unsigned n;
    Cost costs[LOOP_MAX_DEVICES];
    SplitGoal goal;
    double noise;
    GRand *random;
} Node;

typedef struct {
    double time_s, energy_j, peak_w;
    unsigned rounds;
    size_t counts[LOOP_MAX_DEVICES];
} Bill;

static double log_uniform(GRand *random, double low, double high)
{
    return low * pow(high / low, g_rand_double(random));
}

/* Speeds differ by up to 50 times. A launch takes up to `launches` of the slowest's whole pass. */
static Node random_node(GRand *random, unsigned n, double launches, JouleryObjective objective)
{
    Node node = {n, .goal = {objective, log_uniform(random, 10, 300), INFINITY}, .random = random};
    for (unsigned i = 0; i < n; i++) {
        node.costs[i].iteration_s = log_uniform(random, 2e-7, 1e-5);
        node.costs[i].launch_s = launches * log_uniform(random, 1e-3, 1);
        node.goal.power_w[i] = log_uniform(random, 10, 400);
    }
    return node;
}

static DeviceSet all_of(const Node *node)
{
    return UINT64_MAX >> (LOOP_MAX_DEVICES - node->n);
}

static Scheduler scheduler_for(const Node *node, JoulerySchedule schedule)
{
    Scheduler scheduler = {schedule, 10, node->goal};
    for (unsigned i = 0; i < node->n; i++)
        scheduler.ratios[i] = 1;
    return scheduler;
}

static void play(const Node *node, Round *round, Bill *bill)
{
    double power_w = node->goal.idle_w;
    size_t sum = 0;
    FOR_EACH_DEVICE (i, round->devices) {
        g_assert_cmpuint(round->counts[i], >, 0);
        double noise = node->noise * (2 * g_rand_double(node->random) - 1);
        round->time_s[i] = cost_time_s(&node->costs[i], (double)round->counts[i]) * (1 + noise);
        bill->energy_j += node->goal.power_w[i] * round->time_s[i];
        bill->counts[i] += round->counts[i];
        power_w += node->goal.power_w[i];
        sum += round->counts[i];
    }
    g_assert_cmpuint(sum, ==, round->iterations);
    bill->time_s += loop_round_time_s(round);
    bill->energy_j += node->goal.idle_w * loop_round_time_s(round);
    bill->peak_w = MAX(bill->peak_w, power_w);
    bill->rounds++;
}

/* Runs some passes, and gives the last one's bill. */
static Bill run(const Node *node, Scheduler *scheduler, unsigned passes)
{
    Bill bill = {0};
    Round round;
    while (passes--) {
        bill = (Bill){0};
        loop_scheduler_begin(scheduler, ITERATIONS);
        for (size_t left = ITERATIONS; left > 0; left -= round.iterations) {
            loop_scheduler_plan(scheduler, all_of(node), left, &round);
            play(node, &round, &bill);
            loop_scheduler_learn(scheduler, all_of(node), &round);
        }
    }
    return bill;
}

static double score(const Node *node, Bill bill)
{
    double scores[] = {bill.time_s, bill.energy_j, bill.energy_j * bill.time_s};
    return bill.peak_w > node->goal.budget_w ? INFINITY : scores[node->goal.objective];
}

static double score_of_counts(const Node *node, const size_t *counts)
{
    Round round = {ITERATIONS};
    for (unsigned i = 0; i < node->n; i++) {
        round.counts[i] = counts[i];
        round.devices |= counts[i] ? DEVICE_BIT(i) : 0;
    }
    Bill bill = {0};
    Node steady = *node;
    steady.noise = 0;
    play(&steady, &round, &bill);
    return score(node, bill);
}

/* Every split among three devices, in steps of 1%. */
static double best_by_search(const Node *node)
{
    double best = INFINITY;
    for (size_t a = 0; a <= ITERATIONS; a += ITERATIONS / 100) {
        for (size_t b = 0; a + b <= ITERATIONS; b += ITERATIONS / 100) {
            size_t counts[LOOP_MAX_DEVICES] = {a, b, ITERATIONS - a - b};
            best = fmin(best, score_of_counts(node, counts));
        }
    }
    return best;
}

/* The least time in which the devices could get through a pass, by bisection. */
static double least_time_s(const Node *node)
{
    double low_s = 0, high_s = 100;
    while (high_s - low_s > 1e-9) {
        double middle_s = (low_s + high_s) / 2, done = 0;
        for (unsigned i = 0; i < node->n; i++)
            done += MAX(middle_s - node->costs[i].launch_s, 0) / node->costs[i].iteration_s;
        *(done >= ITERATIONS ? &high_s : &low_s) = middle_s;
    }
    return high_s;
}

/* CoreTSAR's programme: fractions that sum to one, and minimise how far each device's time is over
 * or under the first's. */
static void solve_with_glpk(const Node *node, double *fractions)
{
    int n = (int)node->n, columns[LOOP_MAX_DEVICES + 1];
    double ones[LOOP_MAX_DEVICES + 1];
    glp_prob *problem = glp_create_prob();
    glp_add_rows(problem, n);
    glp_add_cols(problem, 3 * n);
    for (int column = 1; column <= 3 * n; column++) {
        glp_set_col_bnds(problem, column, GLP_LO, 0, 0);
        glp_set_obj_coef(problem, column, column > n);
    }
    for (int j = 1; j <= n; j++) {
        columns[j] = j;
        ones[j] = 1;
        double relative = node->costs[j - 1].iteration_s / node->costs[0].iteration_s;
        if (j > 1)
            glp_set_mat_row(problem, j, 4, (int[]){0, j, 1, n + j, 2 * n + j},
                            (double[]){0, relative, -1, -1, 1});
        glp_set_row_bnds(problem, j, GLP_FX, j == 1, j == 1);
    }
    glp_set_mat_row(problem, 1, n, columns, ones);
    glp_term_out(GLP_OFF);
    g_assert_true(glp_simplex(problem, NULL) == 0 && glp_get_status(problem) == GLP_OPT);
    for (int j = 1; j <= n; j++)
        fractions[j - 1] = glp_get_col_prim(problem, j);
    glp_delete_prob(problem);
}

static void the_split_is_the_linear_programmes(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        Node node = random_node(random, 2 + seed % 15, 0, JOULERY_MIN_TIME);
        Scheduler scheduler = scheduler_for(&node, JOULERY_ADAPTIVE);
        Bill bill = run(&node, &scheduler, 2);
        double fractions[LOOP_MAX_DEVICES];
        solve_with_glpk(&node, fractions);
        /* A fast device may take several of the iterations that rounding leaves over. */
        for (unsigned i = 0; i < node.n; i++)
            g_assert_cmpfloat(fabs((double)bill.counts[i] - fractions[i] * ITERATIONS), <, node.n);
    }
    glp_free_env();
}

/* The fourth pass's time over the least possible, or that of the fourth after a working device's
 * speed has changed, whichever is worse. */
static double fourth_pass(GRand *random, unsigned seed, double noise)
{
    Node node = random_node(random, 2 + seed % 7, seed % 3 ? 0.1 : 0, JOULERY_MIN_TIME);
    node.noise = noise;
    Scheduler scheduler = scheduler_for(&node, seed % 2 ? JOULERY_ADAPTIVE : JOULERY_QUICK);
    Bill bill = run(&node, &scheduler, 4);
    double first = bill.time_s / least_time_s(&node);

    unsigned changed = g_rand_int_range(random, 0, (int)node.n);
    while (!bill.counts[changed])
        changed = (changed + 1) % node.n;
    node.costs[changed].iteration_s *= log_uniform(random, 0.2, 5);
    return fmax(first, run(&node, &scheduler, 4).time_s / least_time_s(&node));
}

static void the_fourth_pass_is_near_the_best_and_again_after_a_change(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (unsigned seed = 0; seed < 4 * SEEDS; seed++)
        g_assert_cmpfloat(fourth_pass(random, seed, seed < 2 * SEEDS ? 0 : 0.01), <, 1.05);
}

/* On seeds that played no part in choosing the constants. */
static void a_slow_fourth_pass_is_rare(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1000);
    for (unsigned percent = 0; percent <= 1; percent++) {
        unsigned cases = 20 * SEEDS, misses = 0;
        double worst = 0, sum = 0;
        for (unsigned seed = 0; seed < cases; seed++) {
            double ratio = fourth_pass(random, seed, percent / 100.0);
            misses += ratio > 1.05;
            worst = MAX(worst, ratio);
            sum += ratio;
        }
        g_test_message("%u%% noise: mean %.4f, worst %.3f, and %u of %u over 1.05", percent,
                       sum / cases, worst, misses, cases);
        g_assert_cmpuint(misses, <, cases / 200);
    }
}

static void each_objective_is_near_the_best_of_a_search(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    double worst[3] = {0};
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        JouleryObjective objective = seed % 3;
        Node node = random_node(random, 3, seed % 4 ? 0.02 : 0, objective);
        const double *power_w = node.goal.power_w;
        if (objective == JOULERY_MIN_TIME || seed % 5 == 0)
            node.goal.budget_w =
                node.goal.idle_w + power_w[0] + g_rand_double(random) * (power_w[1] + power_w[2]);
        Scheduler scheduler = scheduler_for(&node, JOULERY_ADAPTIVE);
        Bill bill = {0};
        for (unsigned pass = 0; pass < 6; pass++) {
            bill = run(&node, &scheduler, 1);
            g_assert_cmpfloat(bill.peak_w, <=, node.goal.budget_w);
        }
        worst[objective] = MAX(worst[objective], score(&node, bill) / best_by_search(&node));
    }
    g_test_message("worst: %.4f for a budget, %.4f for energy, %.4f for EDP", worst[0], worst[1],
                   worst[2]);
    for (unsigned objective = 0; objective < 3; objective++)
        g_assert_cmpfloat(worst[objective], <, 1.03);
}

static void a_device_that_slows_the_rest_is_dropped_and_tried_again(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    Node node = {2, {{0, 1e-6}, {1, 1e-7}}, {.budget_w = INFINITY}, 0.01, random};
    Scheduler scheduler = scheduler_for(&node, JOULERY_ADAPTIVE);
    run(&node, &scheduler, 3);
    g_assert_cmpuint(run(&node, &scheduler, 1).counts[1], ==, 0);
    unsigned trials = 0;
    for (unsigned pass = 0; pass < 300; pass++)
        trials += run(&node, &scheduler, 1).counts[1] > 0;
    g_assert_true(trials >= 4 && trials <= 8);

    node.costs[1].launch_s = 0;
    assert_close(run(&node, &scheduler, 70).time_s, least_time_s(&node), 0.05);
}

static void one_slow_pass_does_not_drop_a_device(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    Node node = {2, {{0, 4e-6}, {0.01, 1e-6}}, {.budget_w = INFINITY}, 0, random};
    Scheduler scheduler = scheduler_for(&node, JOULERY_ADAPTIVE);
    run(&node, &scheduler, 5);
    node.costs[1].launch_s = 10;
    run(&node, &scheduler, 1);
    node.costs[1].launch_s = 0.01;
    assert_close(run(&node, &scheduler, 4).time_s, least_time_s(&node), 0.05);
}

static void noisy_times_do_not_swing_the_split(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(9);
    double sum = 0;
    for (unsigned seed = 0; seed < 100; seed++) {
        Node node = random_node(random, 2 + seed % 3, seed % 2 ? 0.01 : 0, JOULERY_MIN_TIME);
        node.noise = 0.3;
        Scheduler scheduler = scheduler_for(&node, JOULERY_ADAPTIVE);
        run(&node, &scheduler, 10);
        for (unsigned pass = 0; pass < 100; pass++)
            sum += score_of_counts(&node, run(&node, &scheduler, 1).counts) / least_time_s(&node);
    }
    g_test_message("30%% noise: mean %.3f", sum / 1e4);
    g_assert_cmpfloat(sum / 1e4, <, 1.15);
}

static void each_schedule_has_its_rounds(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    Node node = {2, {{0, 4e-6}, {0, 1e-6}}, {.budget_w = INFINITY}, 0, random};
    static const struct {
        JoulerySchedule schedule;
        unsigned rounds[2];
        double slow_share[2];
    } CASES[] = {
        {JOULERY_STATIC, {1, 1}, {0.75, 0.75}},
        {JOULERY_ADAPTIVE, {1, 1}, {0.75, 0.2}},
        {JOULERY_SPLIT, {4, 4}, {0.75 / 4 + 0.2 * 3 / 4, 0.2}},
        {JOULERY_QUICK, {2, 1}, {0.75 / 4 + 0.2 * 3 / 4, 0.2}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        Scheduler scheduler = scheduler_for(&node, CASES[i].schedule);
        scheduler.divisions = 4;
        scheduler.ratios[0] = 3;
        for (unsigned pass = 0; pass < 2; pass++) {
            Bill bill = run(&node, &scheduler, 1);
            g_assert_cmpuint(bill.rounds, ==, CASES[i].rounds[pass]);
            assert_close((double)bill.counts[0], CASES[i].slow_share[pass] * ITERATIONS, 1e-3);
        }
    }
}

static void any_number_of_iterations_is_dealt_whole(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        Node node = random_node(random, 1 + seed % LOOP_MAX_DEVICES, seed % 2, seed % 3);
        Round round = {SIZE_MAX >> g_rand_int_range(random, 0, 64)};
        round.devices =
            loop_split(&node.goal, node.costs, all_of(&node), round.iterations, round.counts);
        Bill bill = {0};
        play(&node, &round, &bill);
        g_assert_cmpuint(round.devices & ~all_of(&node), ==, 0);
    }
}

static void a_survey_finds_each_devices_power(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (unsigned seed = 0; seed < 50; seed++) {
        Node node = random_node(random, 2 + seed % 4, 0.01, JOULERY_MIN_ENERGY);
        Scheduler scheduler = scheduler_for(&node, JOULERY_ADAPTIVE);
        scheduler.goal = (SplitGoal){JOULERY_MIN_ENERGY, .budget_w = INFINITY};
        PowerEstimator estimator = {0};
        Round round;
        double pause_s, total_s = 0;
        while (
            loop_survey_plan(&estimator, &scheduler, all_of(&node), ITERATIONS, &round, &pause_s)) {
            Bill bill = {0};
            if (round.devices)
                play(&node, &round, &bill);
            else
                bill = (Bill){pause_s, pause_s * node.goal.idle_w};
            loop_survey_learn(&estimator, bill.time_s, bill.energy_j, &scheduler.goal);
            loop_scheduler_learn(&scheduler, all_of(&node), &round);
            total_s += bill.time_s;
        }
        assert_close(scheduler.goal.idle_w, node.goal.idle_w, 1e-9);
        for (unsigned i = 0; i < node.n; i++)
            assert_close(scheduler.goal.power_w[i], node.goal.power_w[i], 1e-9);
        assert_close(total_s, 0.3 * (node.n + 1), 0.15);

        loop_survey_age(&estimator, 10);
        g_assert_false(
            loop_survey_plan(&estimator, &scheduler, all_of(&node), 1, &round, &pause_s));
        loop_survey_age(&estimator, 1000);
        g_assert_true(loop_survey_plan(&estimator, &scheduler, all_of(&node), 1, &round, &pause_s));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(the_split_is_the_linear_programmes);
    ADD_TEST(a_device_that_slows_the_rest_is_dropped_and_tried_again);
    ADD_TEST(one_slow_pass_does_not_drop_a_device);
    ADD_TEST(each_schedule_has_its_rounds);
    ADD_TEST(any_number_of_iterations_is_dealt_whole);
    ADD_TEST(a_survey_finds_each_devices_power);
    ADD_TEST(each_objective_is_near_the_best_of_a_search);
    ADD_TEST(the_fourth_pass_is_near_the_best_and_again_after_a_change);
    ADD_TEST(a_slow_fourth_pass_is_rare);
    ADD_TEST(noisy_times_do_not_swing_the_split);
    return g_test_run();
}
