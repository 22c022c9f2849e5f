#include "check.h"
#include "plan/sleep.h"

static NodeGroup group(int count, NodeState state, double idle_since_s, double changed_s)
{
    return (NodeGroup){count, state, idle_since_s, changed_s, NAN};
}

static void idle_nodes_sleep_except_the_warm_and_the_excluded(void)
{
    SleepPolicy policy = {.idle_s = 600, .n_warm = 6};
    NodeGroup groups[] = {group(10, NODE_IDLE, 0, -INFINITY), group(2, NODE_IDLE, 900, -INFINITY),
                          group(1, NODE_IDLE, 0, -INFINITY), group(9, NODE_UNAVAILABLE, 0, 0)};
    groups[2].is_excluded = TRUE;
    g_assert_cmpfloat(sleep_plan(&policy, 500, 0, 0, groups, 4), ==, 600);
    g_assert_cmpint(groups[0].to_suspend, ==, 0);
    sleep_plan(&policy, 1000, 0, 0, groups, 4);
    g_assert_cmpint(groups[0].to_suspend, ==, 7);
    g_assert_cmpint(groups[1].to_suspend + groups[2].to_suspend + groups[3].to_suspend, ==, 0);
}

static void demand_wakes_only_what_it_needs_and_keeps_the_cycle(void)
{
    SleepPolicy policy = {.idle_s = 60, .min_cycle_s = 300};
    NodeGroup groups[] = {group(1, NODE_IDLE, 0, 0), group(1, NODE_WAKING, 0, 990),
                          group(4, NODE_ASLEEP, 0, 100), group(4, NODE_ASLEEP, 0, 900)};
    sleep_plan(&policy, 1000, 0, 5, groups, 4);
    g_assert_cmpint(groups[0].to_suspend, ==, 0);
    g_assert_cmpint(groups[2].to_wake, ==, 3);
    g_assert_cmpfloat(sleep_plan(&policy, 1000, 0, 9, groups, 4), ==, 1200);
    g_assert_cmpint(groups[2].to_wake, ==, 4);
    g_assert_cmpint(groups[3].to_wake, ==, 0);
}

static void nodes_sleep_only_within_a_window(void)
{
    SleepPolicy policy = {.idle_s = 60};
    g_assert_true(sleep_parse_windows(&policy, "w", "22:00-7:00, sat 00:00 - Mon 06:00", NULL));
    NodeGroup groups[] = {group(3, NODE_IDLE, 0, 0), group(2, NODE_ASLEEP, 0, 0)};
    g_assert_cmpfloat(sleep_plan(&policy, 1000, 12 * 3600, 0, groups, 2), ==, 1000 + 10 * 3600);
    g_assert_cmpint(groups[0].to_suspend, ==, 0);
    g_assert_cmpint(groups[1].to_wake, ==, 2);
    const double inside_s[] = {6.5 * 3600, 23 * 3600, 5.5 * DAY_S};
    for (size_t i = 0; i < G_N_ELEMENTS(inside_s); i++) {
        sleep_plan(&policy, 1000, inside_s[i], 0, groups, 2);
        g_assert_cmpint(groups[0].to_suspend, ==, 3);
        g_assert_cmpint(groups[1].to_wake, ==, 0);
    }
    g_assert_cmpfloat(sleep_week_s(4 * DAY_S, 3600), ==, 3600);
    g_assert_false(sleep_parse_windows(&policy, "w", "25:00-07:00", NULL));
    g_assert_false(sleep_parse_windows(&policy, "w", "Sat 1:00-07:00", NULL));
}

static void jobs_get_awake_and_cool_nodes_first(void)
{
    SleepPolicy policy = {.idle_s = 60, .safe_s = 20, .prefers_cool = TRUE};
    NodeGroup groups[] = {group(4, NODE_ASLEEP, 0, 0), group(2, NODE_IDLE, 90, 0),
                          group(2, NODE_IDLE, 50, 0), group(1, NODE_IDLE, 95, 95)};
    groups[1].temperature_c = 60;
    groups[2].temperature_c = 40;
    g_assert_cmpfloat(sleep_pick(&policy, 100, 30, 3, groups, 4), ==, 100);
    g_assert_cmpint(groups[2].to_use, ==, 2);
    g_assert_cmpint(groups[1].to_use, ==, 1);
    g_assert_cmpfloat(sleep_pick(&policy, 100, 30, 5, groups, 4), ==, 115);
    g_assert_cmpfloat(sleep_pick(&policy, 100, 30, 6, groups, 4), ==, 150);
    g_assert_cmpint(groups[0].to_use, ==, 1);
    g_assert_true(isinf(sleep_pick(&policy, 100, 30, 10, groups, 4)));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(idle_nodes_sleep_except_the_warm_and_the_excluded);
    ADD_TEST(demand_wakes_only_what_it_needs_and_keeps_the_cycle);
    ADD_TEST(nodes_sleep_only_within_a_window);
    ADD_TEST(jobs_get_awake_and_cool_nodes_first);
    return g_test_run();
}
