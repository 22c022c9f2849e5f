#include <math.h>

#include "base/clock.h"
#include "check.h"
#include "node/slow_meter.h"

#define WINDOW_S 300
#define OTHER_W 90
#define LEAST_W 30
#define USUAL_W 150

/* The parts draw `earlier_w` before the start, and then a random power each second. The meter shows
 * whole watts and updates every `update_s`. Returns the result after `run_s`. */
static double other_after(double earlier_w, int update_s, int run_s, gboolean *is_covered)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree double *parts_j = g_new0(double, run_s + 1);
    int64_t start_ns = 1000 * NS_PER_S;
    SlowMeter meter;
    slow_meter_init(&meter, start_ns);
    Reading reading = {.window_ns = WINDOW_S * NS_PER_S};
    for (int s = 0; s <= run_s; s++) {
        parts_j[s] = s ? parts_j[s - 1] + g_rand_double_range(random, 100, 280) : 0;
        double left_j = s < WINDOW_S ? earlier_w * (s - WINDOW_S) : parts_j[s - WINDOW_S];
        if (s % update_s == 0)
            reading.power_w = round(OTHER_W + (parts_j[s] - left_j) / WINDOW_S);
        reading.time_ns = start_ns + s * NS_PER_S;
        slow_meter_add(&meter, &reading, reading.time_ns, parts_j[s]);
    }
    double other_w = slow_meter_other_w(&meter, LEAST_W, USUAL_W);
    *is_covered = slow_meter_is_covered(&meter);
    slow_meter_clear(&meter);
    return other_w;
}

static void test_after_a_window_the_past_does_not_matter(void)
{
    static const int updates_s[] = {1, 10, WINDOW_S};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(updates_s); i++) {
        gboolean is_covered = FALSE;
        assert_close(other_after(i % 2 ? 60 : 330, updates_s[i / 2], 1000, &is_covered), OTHER_W,
                     0.01 * OTHER_W);
        g_assert_true(is_covered);
    }
}

static void test_within_the_first_window_it_errs_high_and_ever_less(void)
{
    for (int run_s = 30; run_s < WINDOW_S; run_s += 30) {
        for (int was_busy = 0; was_busy <= 1; was_busy++) {
            gboolean is_covered = TRUE;
            double other_w = other_after(was_busy ? 330 : 60, 10, run_s, &is_covered);
            g_assert_cmpfloat(other_w, >=, OTHER_W - 1);
            g_assert_cmpfloat(other_w, <=, OTHER_W + 2.0 * WINDOW_S / (run_s - 10));
            g_assert_false(is_covered);
        }
    }
}

static void test_the_model_stands_in_until_the_average_moves(void)
{
    gboolean is_covered = TRUE;
    g_assert_cmpfloat(other_after(330, WINDOW_S, 100, &is_covered), ==, USUAL_W);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(test_after_a_window_the_past_does_not_matter);
    ADD_TEST(test_within_the_first_window_it_errs_high_and_ever_less);
    ADD_TEST(test_the_model_stands_in_until_the_average_moves);
    return g_test_run();
}
