#include <math.h>

#include "base/change.h"
#include "check.h"

static void draw(GRand *random, double *values, size_t n, double mean, double spread)
{
    for (size_t i = 0; i < n; i++)
        values[i] = mean + spread * sqrt(-2 * log(1 - g_rand_double(random))) *
                               cos(2 * G_PI * g_rand_double(random));
}

/* With any numbers of repeats, noise is rarely a difference, and intervals hold the truth. */
static void test_false_alarms(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    const int trials = 3000;
    int alarms = 0, misses = 0, found = 0;
    for (int trial = 0; trial < trials; trial++) {
        double before[10], after[10];
        size_t n_before = (size_t)g_rand_int_range(random, 3, 11);
        size_t n_after = (size_t)g_rand_int_range(random, 1, 11);
        draw(random, before, n_before, 100, 3);
        draw(random, after, n_after, 100, 3);
        alarms += change_between(before, n_before, after, n_after, 1).verdict != VERDICT_SAME;
        draw(random, after, n_after, 150, 3);
        Change change = change_between(before, n_before, after, n_after, 1);
        misses += change.low > 0.5 || change.high < 0.5;
        found += change.verdict == VERDICT_MORE;
    }
    g_assert_cmpint(alarms, <, trials * 0.02);
    g_assert_cmpint(misses, <, trials * 0.02);
    g_assert_cmpint(found, >, trials * 0.9);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/change/false-alarms", test_false_alarms);
    return g_test_run();
}
