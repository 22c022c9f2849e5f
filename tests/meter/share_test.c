/* A job's share of a node, and the pace of its trace. */
#include "base/clock.h"
#include "base/hostlist.h"
#include "check.h"
#include "meter/share.h"
#include "runs/store/sampling.h"

static const Channel CPU = {.component = COMPONENT_CPU};

/* A machine of 8 CPUs that draws 100 W idle and 50 W more for each busy CPU. */
static Share machine(double allocated_cpus)
{
    return (Share){8, allocated_cpus, {[COMPONENT_CPU] = 100.0 / 500}};
}

static double job_w(double allocated_cpus, double job_cpus, double other_cpus)
{
    Share share = machine(allocated_cpus);
    share_update(&share, &(Use){1000, 1000 * (job_cpus + other_cpus), 1000 * job_cpus});
    double power_w = 100 + 50 * (job_cpus + other_cpus);
    return power_w * share_of(&share, &CPU, power_w);
}

static void test_active_power_goes_by_use_and_idle_by_allocation(void)
{
    assert_close(job_w(4, 2, 3), 50 + 100, 1e-4);
    assert_close(job_w(2, 0, 6), 25, 1e-4);
    assert_close(job_w(8, 1, 1), 200, 1e-4);
}

static void test_without_an_allocation_a_job_holds_what_is_left(void)
{
    assert_close(job_w(0, 0, 0), 100, 1e-9);
    assert_close(job_w(0, 0, 0.01), 100.5, 1e-9);
    assert_close(job_w(0, 2, 4), 50 + 100, 1e-4);
}

static double held_beside(double allocated_cpus, double job_cpus, double other_cpus,
                          Neighbours neighbours)
{
    Share share = machine(allocated_cpus);
    share.neighbours = neighbours;
    share_update(&share, &(Use){1e6, 1e6 * (job_cpus + other_cpus), 1e6 * job_cpus});
    return share_of(&share, &CPU, 1);
}

/* Runs in up to three allocations, and runs with none, beside work that nobody measures. */
static void test_shares_never_add_up_to_more_than_the_node(void)
{
    enum {
        N_GROUPS = 4,
        MOST_RUNS = 5
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int trial = 0; trial < 2000; trial++) {
        double cpus[N_GROUPS] = {0}, busy[N_GROUPS][MOST_RUNS] = {{0}};
        double allocated = 0, all_busy = 0, sum = 0;
        int n_runs[N_GROUPS];
        for (int group = N_GROUPS - 1; group >= 0; group--) {
            n_runs[group] = g_rand_int_range(random, 1, MOST_RUNS + 1);
            cpus[group] = group ? g_rand_int_range(random, 1, 3) : 0;
            allocated += cpus[group];
            for (int run = 0; run < n_runs[group]; run++) {
                busy[group][run] = g_rand_boolean(random) * g_rand_double_range(random, 0.3, 1) *
                                   (group ? cpus[group] : 7 - allocated) / n_runs[group];
                all_busy += busy[group][run];
            }
        }
        all_busy += g_rand_boolean(random);
        for (int group = 0; group < N_GROUPS; group++) {
            Neighbours neighbours = {.present = 1,
                                     .ceded = 1 - 1.0 / n_runs[group],
                                     .allocated_cpus = allocated - cpus[group]};
            for (int run = 0; run < n_runs[group]; run++)
                sum += held_beside(cpus[group], busy[group][run], all_busy - busy[group][run],
                                   neighbours);
        }
        g_assert_cmpfloat(sum, <=, 1 + 1e-6);
    }
}

static void test_quotas_that_promise_too_much_are_scaled_down(void)
{
    assert_close(held_beside(4, 0, 0, (Neighbours){.present = 1, .allocated_cpus = 12}), 0.25,
                 1e-9);
}

static void test_no_tick_between_samples_gives_a_finite_share(void)
{
    Share share = machine(0);
    share_update(&share, &(Use){0.001, 0, 0});
    assert_close(share_of(&share, &CPU, 0), 1, 0);
    share_update(&share, &(Use){0.001, 0.01, 0});
    assert_close(share_of(&share, &CPU, 0), 1, 0);
}

static void test_ticks_never_push_a_share_past_the_whole(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int run = 0; run < 100; run++) {
        Share share = machine(run % 9);
        double job_s = 0, machine_s = 0;
        for (int step = 1; step <= 100; step++) {
            double job_cpus = g_rand_double_range(random, 0, 8);
            job_s += 0.1 * job_cpus;
            machine_s += 0.1 * g_rand_double_range(random, job_cpus, 8);
            double ticked_s = round(machine_s * 100 + g_rand_double_range(random, -8, 8)) / 100;
            share_update(&share, &(Use){0.1 * step, ticked_s, job_s});
            double part = share_of(&share, &CPU, 300);
            g_assert_true(part >= 0 && part <= 1 + 1e-12);
        }
    }
}

static void test_writes_that_reach_the_drive_late_are_still_the_jobs(void)
{
    const Channel drive = {.component = COMPONENT_DISK, .idle_w = 5};
    Share share = machine(2);
    share_update(&share, &(Use){1, .job_io_bytes = 1e9});
    share_update(&share, &(Use){2, .machine_io_bytes = 1e9, .job_io_bytes = 1e9});
    assert_close(10 * share_of(&share, &drive, 10), 5.0 / 4 + 5, 1e-9);
    share_update(&share, &(Use){3, .machine_io_bytes = 2e9, .job_io_bytes = 1e9});
    assert_close(10 * share_of(&share, &drive, 10), 5.0 / 4, 1e-9);
}

static void test_a_weeks_trace_has_few_rows(void)
{
    int n_rows = 0;
    for (int64_t age_ns = 0; age_ns < NS_PER_S * 7 * 86400; n_rows++)
        age_ns += sampling_row_period_ns(0, age_ns);
    g_assert_cmpint(n_rows, <, 25000);
    g_assert_cmpint(sampling_row_period_ns(0, 59 * NS_PER_S), ==, 20 * NS_PER_MS);
    g_assert_cmpint(sampling_row_period_ns(1000, NS_PER_S * 86400), ==, NS_PER_MS);
}

static void test_sampling_does_not_back_off_with_the_rows(void)
{
    g_assert_cmpint(sampling_sample_period_ns(300 * NS_PER_S, INT64_MAX), ==, 200 * NS_PER_MS);
    g_assert_cmpint(sampling_sample_period_ns(300 * NS_PER_S, 0), ==, 20 * NS_PER_MS);
    g_assert_cmpint(sampling_sample_period_ns(NS_PER_MS, 0), ==, NS_PER_MS);
}

static void test_host_lists_go_there_and_back(void)
{
    const char *const lists[] = {"n[1-3,7],gpu[08-11],login", "n[9-10]", "a1,b2", "r1n[1-2],r2n1"};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_auto(GStrv) names = hostlist_expand(lists[i], NULL);
        g_autofree char *again = hostlist_compress(names);
        g_assert_cmpstr(again, ==, lists[i]);
    }
    const char *const bad[] = {"n[3-1]", "n[1", "n]", "n[]", "n[a]", "n[1-999999999]"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_null(hostlist_expand(bad[i], NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(test_active_power_goes_by_use_and_idle_by_allocation);
    ADD_TEST(test_without_an_allocation_a_job_holds_what_is_left);
    ADD_TEST(test_shares_never_add_up_to_more_than_the_node);
    ADD_TEST(test_quotas_that_promise_too_much_are_scaled_down);
    ADD_TEST(test_no_tick_between_samples_gives_a_finite_share);
    ADD_TEST(test_ticks_never_push_a_share_past_the_whole);
    ADD_TEST(test_writes_that_reach_the_drive_late_are_still_the_jobs);
    ADD_TEST(test_a_weeks_trace_has_few_rows);
    ADD_TEST(test_sampling_does_not_back_off_with_the_rows);
    ADD_TEST(test_host_lists_go_there_and_back);
    return g_test_run();
}
