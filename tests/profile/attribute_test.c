/* Attribution in virtual time: threads move between states of known power, a noisy counter updates
 * on a grid that the code is not told, and a meter samples both. --verbose prints the figures. */
#include <string.h>

#include "check.h"
#include "model/fit/nnls.h"
#include "profile/attribution/attribute.h"

enum {
    STATES = 5,
    MAX_THREADS = 8,
};

static const double POWER_W[STATES] = {120, 95, 80, 70, 35}; /* with every thread in the state */

typedef struct {
    int threads;
    double rate_hz;
    double loop_s;   /* all threads repeat the states in turn; 0 for a random mix */
    double wander_s; /* the phase's random step at each update */
    double drift;    /* the power's slow swing */
} Scene;

typedef struct {
    const Scene *scene;
    GRand *random;
    double now_s;
    int state[MAX_THREADS];
    double until_s[MAX_THREADS];
    double loop_parts[STATES];
    double occupied_s[STATES], true_j[STATES];
} World;

static double normal(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

/* Returns the energy used on the way. */
static double advance(World *world, double to_s)
{
    const Scene *scene = world->scene;
    double scale = 1 + scene->drift * sin(world->now_s * 1.7);
    double used_j = 0;
    for (int t = 0; t < scene->threads; t++) {
        for (double at_s = world->now_s; at_s < to_s;) {
            int *state = &world->state[t];
            if (world->until_s[t] <= at_s && scene->loop_s) {
                *state = (*state + 1) % STATES;
                world->until_s[t] += scene->loop_s * world->loop_parts[*state];
            } else if (world->until_s[t] <= at_s) {
                *state = g_rand_int_range(world->random, 0, STATES);
                world->until_s[t] += 1e-6 * pow(100, g_rand_double(world->random));
            }
            double end_s = MIN(world->until_s[t], to_s);
            double share_s = (end_s - at_s) / scene->threads;
            world->occupied_s[*state] += share_s;
            world->true_j[*state] += share_s * POWER_W[*state] * scale;
            used_j += share_s * POWER_W[*state] * scale;
            at_s = end_s;
        }
    }
    world->now_s = to_s;
    return used_j;
}

typedef struct {
    double error, error_by_time; /* summed over states, as a part of the total */
    double width;                /* of the ranges, likewise */
    int held, by_time;
} Score;

static Score play(const Scene *scene, guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    World world = {scene, random};
    double sum = 0;
    for (int s = 0; s < STATES; s++)
        sum += world.loop_parts[s] = g_rand_double_range(random, 0.3, 1);
    for (int s = 0; s < STATES; s++)
        world.loop_parts[s] /= sum;

    guint n = 5 * scene->rate_hz;
    g_autofree double *time_s = g_new0(double, n + 1);
    g_autofree double *counted = g_new0(double, n + 1);
    g_autofree uint32_t *first = g_new0(uint32_t, n + 1);
    g_autofree StatePart *presences = g_new(StatePart, n * STATES);
    double grid_s = g_rand_double(random) * 976.6e-6, update_s = grid_s;
    double counter_j = 0, pending_j = 0;
    for (guint w = 0; w < n; w++) {
        time_s[w + 1] = (w + 1) / scene->rate_hz + g_rand_double(random) * 40e-6;
        memset(world.occupied_s, 0, sizeof world.occupied_s);
        while (update_s < time_s[w + 1]) {
            counter_j += (pending_j + advance(&world, update_s)) * (1 + 0.02 * normal(random));
            pending_j = 0;
            grid_s += 976.6e-6 + scene->wander_s * normal(random);
            update_s = grid_s + g_rand_double_range(random, -50e-6, 50e-6);
        }
        pending_j += advance(&world, time_s[w + 1]);
        counted[w + 1] = floor(counter_j / 61e-6) * 61e-6;
        first[w + 1] = (w + 1) * STATES;
        for (int s = 0; s < STATES; s++)
            presences[w * STATES + s] =
                (StatePart){s, world.occupied_s[s] / (time_s[w + 1] - time_s[w])};
    }

    Occupancy occupancy = {n, STATES, time_s, first, presences, (guint[STATES]){0}};
    g_autoptr(Attribution) result = attribute(&occupancy, &(Signal){counted, counted, 1e-3});
    Score score = {0};
    double shared_j = 0, total_s = 0;
    for (int s = 0; s < STATES; s++)
        total_s += world.true_j[s] / POWER_W[s];
    for (guint s = 0; s < STATES; s++) {
        Portion portion = attribution_portion(result, &s, 1);
        double true_j = world.true_j[s];
        shared_j += portion.value;
        score.error += fabs(portion.value - true_j) / counted[n];
        score.error_by_time += fabs(true_j / POWER_W[s] / total_s - true_j / counted[n]);
        score.width += (portion.high - portion.low) / counted[n];
        score.held += portion.low <= true_j && true_j <= portion.high;
        score.by_time += portion.is_by_time;
    }
    assert_close(shared_j, counted[n], 1e-9);
    return score;
}

static int ascending(const void *a, const void *b)
{
    return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

/* The median error over some seeds, and the sum of the rest. */
static Score play_seeds(Scene scene, int seeds)
{
    double *errors = g_newa(double, seeds);
    Score total = {0};
    for (int seed = 0; seed < seeds; seed++) {
        Score score = play(&scene, 100 + seed);
        errors[seed] = score.error;
        total.error_by_time += score.error_by_time / seeds;
        total.width += score.width / seeds;
        total.held += score.held;
        total.by_time += score.by_time;
    }
    qsort(errors, seeds, sizeof *errors, ascending);
    total.error = errors[seeds / 2];
    g_test_message("%d threads, %4g Hz, loop %5g us, wander %g us, drift %g: error %.2f%% (by time "
                   "%.0f%%), width %.1f%%, %d of %d held, %d marked",
                   scene.threads, scene.rate_hz, scene.loop_s * 1e6, scene.wander_s * 1e6,
                   scene.drift, 100 * total.error, 100 * total.error_by_time, 100 * total.width,
                   total.held, seeds * STATES, total.by_time);
    return total;
}

static int seeds(int quick)
{
    return g_test_thorough() ? 21 : quick;
}

static void a_steady_mix_is_resolved(void)
{
    for (int threads = 2; threads <= 8; threads += 6) {
        Score fast = play_seeds((Scene){threads, 1000}, seeds(5));
        Score slow = play_seeds((Scene){threads, 50}, seeds(5));
        g_assert_cmpfloat(fast.error, <, 0.02);
        g_assert_cmpfloat(slow.error, <, 0.05);
        g_assert_cmpfloat(fast.error_by_time, >, 0.2);
        g_assert_cmpfloat(fast.width, <, 0.15);
        g_assert_cmpint(fast.by_time, ==, 0);
    }
}

static void check_ranges(const Scene *scenes, guint n)
{
    int held = 0;
    for (guint i = 0; i < n; i++)
        held += play_seeds(scenes[i], seeds(3)).held;
    g_assert_cmpfloat(held, >=, 0.9 * n * seeds(3) * STATES);
}

static void ranges_hold_in_a_fixed_loop(void)
{
    /* Loops from far below the counter's period to far above the samples'. */
    for (int rate_hz = 50; rate_hz <= 1000; rate_hz += 950) {
        Scene scenes[9];
        for (guint i = 0; i < G_N_ELEMENTS(scenes); i++)
            scenes[i] = (Scene){2, rate_hz, 200e-6 * pow(2.6, i)};
        check_ranges(scenes, G_N_ELEMENTS(scenes));
    }
}

static void ranges_hold_when_the_phase_or_the_power_drifts(void)
{
    const Scene scenes[] = {
        {2, 1000, 0, 3e-6},  {8, 1000, 0, 3e-6}, {2, 50, 0, 3e-6},     {8, 50, 0, 3e-6},
        {2, 1000, 0, 29e-6}, {2, 50, 0, 29e-6},  {2, 1000, 0, 0, 0.1}, {2, 50, 0, 0, 0.1},
    };
    check_ranges(scenes, G_N_ELEMENTS(scenes));
}

static void a_fast_loop_is_marked_as_split_by_time(void)
{
    g_assert_cmpint(play(&(Scene){2, 1000, 200e-6}, 1).by_time, ==, STATES);
}

/* Far more states than columns, each with its own power and alone for ten samples. */
static void long_states_get_what_was_measured(void)
{
    enum {
        N_STATES = 200,
        N = 10 * N_STATES,
    };
    static double time_s[N + 1], counted[N + 1], charged[N + 1];
    static uint32_t first[N + 1];
    static StatePart presences[N];
    static guint family[N_STATES];
    for (guint w = 0; w < N; w++) {
        guint state = w / 10;
        time_s[w + 1] = (w + 1) * 0.02;
        counted[w + 1] = counted[w] + 0.02 * (10 + state * 37 % 100);
        charged[w + 1] = counted[w + 1] / 2;
        first[w + 1] = w + 1;
        presences[w] = (StatePart){state, 1};
    }
    Occupancy occupancy = {N, N_STATES, time_s, first, presences, family};
    g_autoptr(Attribution) result = attribute(&occupancy, &(Signal){counted, charged, 0});
    for (guint state = 0; state < N_STATES; state++) {
        Portion portion = attribution_portion(result, &state, 1);
        assert_close(portion.value, 0.1 * (10 + state * 37 % 100), 1e-6);
        assert_close(portion.high, portion.value, 0.02);
        g_assert_false(portion.is_by_time);
    }
}

static void one_window_is_split_by_time(void)
{
    const StatePart presences[] = {{0, 0.25F}, {1, 0.75F}};
    Occupancy occupancy = {
        1, 2, (double[]){0, 0.004}, (uint32_t[]){0, 2}, presences, (guint[2]){0}};
    for (int total_j = 0; total_j <= 8; total_j += 8) {
        double counted[] = {0, total_j};
        g_autoptr(Attribution) result = attribute(&occupancy, &(Signal){counted, counted, 1e-3});
        Portion portion = attribution_portion(result, (guint[]){0}, 1);
        assert_close(portion.value, total_j / 4.0, 0.01);
        g_assert_cmpint(portion.is_by_time, ==, total_j > 0);
    }
}

static void nnls_meets_the_optimality_conditions(void)
{
    enum {
        K = 12,
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int trial = 0; trial < 200; trial++) {
        double a[K * K] = {0}, b[K], x[K];
        for (int row = 0; row < K + 2; row++) {
            for (int i = 0; i < K; i++)
                b[i] = normal(random);
            for (int i = 0; i < K * K; i++)
                a[i] += b[i / K] * b[i % K];
        }
        nnls_solve(K, a, b, x);
        for (int i = 0; i < K; i++) {
            double slope = -b[i];
            for (int j = 0; j < K; j++)
                slope += a[i * K + j] * x[j];
            g_assert_cmpfloat(x[i], >=, 0);
            g_assert_cmpfloat(x[i] > 0 ? fabs(slope) : -slope, <, 1e-8);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(a_steady_mix_is_resolved);
    ADD_TEST(ranges_hold_in_a_fixed_loop);
    ADD_TEST(ranges_hold_when_the_phase_or_the_power_drifts);
    ADD_TEST(a_fast_loop_is_marked_as_split_by_time);
    ADD_TEST(long_states_get_what_was_measured);
    ADD_TEST(one_window_is_split_by_time);
    ADD_TEST(nnls_meets_the_optimality_conditions);
    return g_test_run();
}
