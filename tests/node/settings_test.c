#include <string.h>

#include "base/protocol/request.h"
#include "check.h"
#include "plan/power_shifting.h"

static void test_watts_go_to_whoever_is_held_back(void)
{
    Consumer devices[] = {{40, 150, 100, 30}, {100, 400, 200, 199}};
    watts_divide(devices, 2, 300);
    assert_close(devices[0].cap_w, 40, 1e-6);
    assert_close(devices[1].cap_w, 260, 1e-6);
}

static void test_caps_never_sum_to_more_than_the_budget(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        Consumer devices[8];
        double least_w = 0, most_w = 0, sum_w = 0;
        for (int i = 0; i < 8; i++) {
            double min_w = g_rand_double_range(random, 0, 100),
                   max_w = min_w + g_rand_double_range(random, 0, 300);
            double cap_w = g_rand_double_range(random, min_w, max_w);
            devices[i] = (Consumer){min_w, max_w, cap_w,
                                    i == 0 ? NAN : g_rand_double_range(random, 0, 1.1 * cap_w)};
            least_w += min_w;
            most_w += max_w;
        }
        double budget_w = g_rand_double_range(random, least_w, 1.2 * most_w);
        watts_divide(devices, 8, budget_w);
        for (int i = 0; i < 8; i++) {
            g_assert_true(devices[i].cap_w >= devices[i].min_w &&
                          devices[i].cap_w <= devices[i].max_w + 1e-9);
            sum_w += devices[i].cap_w;
        }
        g_assert_cmpfloat(sum_w, <=, budget_w);
        assert_close(sum_w, MIN(budget_w, most_w), 1e-5);
    }
}

/* Whatever passes the check is safe to use as an index, a size and a string. */
static void test_fuzzed_requests(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int n_valid = 0;
    for (int round = 0; round < 200000; round++) {
        Request request = request_new(REQUEST_APPLY);
        memset(request.gpus, round % 2 ? '1' : 0, sizeof request.gpus - round % 3);
        for (int flips = round % 5; flips > 0; flips--)
            ((guint8 *)&request)[g_rand_int_range(random, 0, offsetof(Request, cpus))] =
                (guint8)g_rand_int(random);
        if (!request_is_valid(&request, sizeof request))
            continue;
        n_valid++;
        g_assert_cmpuint(request.type, <, N_REQUEST_TYPES);
        g_assert_cmpuint(strlen(request.gpus), <, sizeof request.gpus);
        g_assert_nonnull(GOVERNORS[(int)request.settings.values[CONTROL_GOVERNOR]]);
        for (Control control = 0; control < N_CONTROLS; control++)
            g_assert_true(isfinite(request.settings.values[control]) &&
                          request.settings.values[control] >= 0);
    }
    g_assert_cmpint(n_valid, >, 10000);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(test_watts_go_to_whoever_is_held_back);
    ADD_TEST(test_caps_never_sum_to_more_than_the_budget);
    ADD_TEST(test_fuzzed_requests);
    return g_test_run();
}
