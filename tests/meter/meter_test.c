/* The meter in virtual time, against simulated counters whose true energy is known. */
#include "rig.h"

static void test_every_wrap_is_counted_with_its_own_range(void)
{
    g_auto(Rig) rig = {.power_w = {350, 40}, .count = {2.6e11, 6.5e10}};
    START(&rig, counter("cpu/0", INTEL_MAX_COUNT), counter("dram/0", 65712999627));
    rig_run(&rig, 3600);
    Breakdown result = rig_finish(&rig);
    assert_close(joules(result, COMPONENT_CPU), 350 * 3600, 1e-9);
    assert_close(joules(result, COMPONENT_DRAM), 40 * 3600, 1e-9);
    assert_flags(&rig, NO_FLAG);
}

static void test_a_reset_is_bridged_wherever_it_falls(void)
{
    for (int sample = 0; sample < 20; sample++) {
        g_auto(Rig) rig = {.power_w = {100}, .count = {2e10}};
        START(&rig, counter("cpu/0", INTEL_MAX_COUNT));
        rig_run(&rig, sample * 0.02);
        rig.count[0] = -1e6;
        rig_run(&rig, (20 - sample) * 0.02);
        assert_close(joules(rig_finish(&rig), COMPONENT_CPU), 40, 1e-6);
        assert_flags(&rig, FLAG_COUNTER_RESET);
    }
}

static void test_a_glitch_costs_nothing(void)
{
    const uint64_t rubbish[] = {0, 17, UINT64_C(200000000000), UINT64_MAX};
    for (size_t i = 0; i < G_N_ELEMENTS(rubbish); i++) {
        g_auto(Rig) rig = {.power_w = {100}, .count = {2e10}};
        START(&rig, counter("cpu/0", INTEL_MAX_COUNT));
        rig_run(&rig, 1);
        meter_feed(rig.meter, 0, &(Reading){rig.now_ns + 1000, rubbish[i]});
        rig_run(&rig, 1);
        assert_close(joules(rig_finish(&rig), COMPONENT_CPU), 200, 1e-9);
        assert_flags(&rig, NO_FLAG);
    }
}

static void test_a_counter_that_never_moves_is_estimated(void)
{
    g_auto(Rig) rig = {.power_w = {100, 100, 150}, .is_frozen = {FALSE, TRUE}};
    START(&rig, counter("cpu/0", INTEL_MAX_COUNT), counter("cpu/1", INTEL_MAX_COUNT),
          estimate("cpu"));
    rig_run(&rig, 10);
    Total cpu = rig_finish(&rig).components[COMPONENT_CPU];
    assert_close(cpu.energy_uj, (100 + 75) * 10e6, 1e-9);
    g_assert_cmpstr(total_basis(&cpu), ==, "mixed");
    g_assert_true(cpu.low_uj < 2000e6 && cpu.high_uj > 2000e6);
    assert_flags(&rig, FLAG_COUNTER_STUCK);
}

static void test_a_freeze_is_filled_and_measuring_resumes(void)
{
    g_auto(Rig) rig = {.power_w = {100, 80}};
    START(&rig, counter("cpu/0", INTEL_MAX_COUNT), estimate("cpu"));
    rig_run(&rig, 5);
    rig.is_frozen[0] = TRUE;
    rig_run(&rig, 5);
    rig.is_frozen[0] = FALSE;
    rig_run(&rig, 5);
    Total cpu = rig_finish(&rig).components[COMPONENT_CPU];
    assert_close(cpu.energy_uj, 1400e6, 0.002);
    assert_close(cpu.estimated_uj, 400e6, 0.01);
    assert_flags(&rig, FLAG_COUNTER_STUCK);
}

static void test_a_counter_that_was_only_unreadable_loses_nothing(void)
{
    g_auto(Rig) rig = {.power_w = {100, 300}};
    START(&rig, counter("cpu/0", INTEL_MAX_COUNT), estimate("cpu"));
    rig_run(&rig, 5);
    rig.is_mute[0] = TRUE;
    rig_run(&rig, 5);
    rig.is_mute[0] = FALSE;
    rig_run(&rig, 5);
    Total cpu = rig_finish(&rig).components[COMPONENT_CPU];
    assert_close(cpu.energy_uj, 1500e6, 1e-9);
    g_assert_cmpstr(total_basis(&cpu), ==, "measured");
    assert_flags(&rig, NO_FLAG);
}

static void test_a_denied_socket_beside_a_readable_one_is_estimated(void)
{
    Channel denied = counter("cpu/1", 0);
    denied.denied = "Permission denied";
    denied.remedy = "ask";
    g_auto(Rig) rig = {.power_w = {100, 0, 160}};
    START(&rig, counter("cpu/0", INTEL_MAX_COUNT), denied, estimate("cpu"));
    rig_run(&rig, 1);
    assert_close(joules(rig_finish(&rig), COMPONENT_CPU), 180, 1e-9);
    assert_flags(&rig, FLAG_SENSOR_DENIED);
}

static void test_power_stands_in_for_a_gpus_counter(void)
{
    g_auto(Rig) rig = {.power_w = {250, 250}, .is_frozen = {TRUE}};
    START(&rig, counter("gpu/0", 0), power("gpu/0"));
    rig_run(&rig, 4);
    Total gpu = rig_finish(&rig).components[COMPONENT_GPU];
    assert_close(gpu.energy_uj, 1000e6, 1e-9);
    g_assert_cmpstr(total_basis(&gpu), ==, "measured");
}

static void test_a_lost_sensor_is_left_out_but_within_the_range(void)
{
    g_auto(Rig) rig = {.power_w = {250}};
    START(&rig, power("gpu/0"));
    rig_run(&rig, 4);
    rig.is_mute[0] = TRUE;
    rig_run(&rig, 4);
    Total gpu = rig_finish(&rig).components[COMPONENT_GPU];
    assert_close(gpu.energy_uj, 1000e6, 1e-9);
    assert_close(gpu.high_uj, 2000e6, 1e-9);
    assert_flags(&rig, FLAG_SENSOR_LOST);
}

static void test_a_long_stop_is_flagged_and_a_short_one_is_exact(void)
{
    for (int stop_s = 30; stop_s <= 30000; stop_s *= 1000) {
        g_auto(Rig) rig = {.power_w = {100}};
        START(&rig, counter("cpu/0", INTEL_MAX_COUNT));
        rig_run(&rig, 1);
        rig_pass(&rig, stop_s * NS_PER_S);
        meter_resume(rig.meter, rig.now_ns, 0);
        rig_run(&rig, 1);
        assert_close(joules(rig_finish(&rig), COMPONENT_CPU), 100 * (stop_s + 2), 1e-9);
        assert_flags(&rig, stop_s > 262 ? FLAG_SAMPLING_GAP : NO_FLAG);
    }
}

static void test_sleep_adds_no_energy(void)
{
    g_auto(Rig) rig = {.power_w = {20, 35}, .count = {2e10}};
    START(&rig, counter("cpu/0", INTEL_MAX_COUNT), power("node"));
    rig_run(&rig, 10);
    rig.now_ns += 3600 * NS_PER_S;
    rig.count[0] = 0;
    meter_resume(rig.meter, rig.now_ns, 3600 * NS_PER_S);
    rig_run(&rig, 10);
    Breakdown result = rig_finish(&rig);
    assert_close(joules(result, COMPONENT_CPU), 400, 0.001);
    assert_close(result.machine.energy_uj, 700e6, 0.001);
    g_assert_true(flag_is_set(rig.flags, FLAG_SAMPLING_GAP));
}

static void test_a_laptop_is_counted_once(void)
{
    Channel core = counter("cpu/0/core", 0);
    core.is_fragment = TRUE;
    g_auto(Rig) rig = {.power_w = {20, 12, 3, 35, 20, 99, 99, 99}};
    START(&rig, counter("cpu/0", 0), core, counter("dram/0", 0), counter("platform", 0),
          counter("cpu/0", 0), estimate("cpu"), estimate("dram"), estimate("other"));
    rig_run(&rig, 1);
    Breakdown result = rig_finish(&rig);
    assert_close(joules(result, COMPONENT_CPU), 20, 1e-9);
    assert_close(joules(result, COMPONENT_DRAM), 3, 1e-9);
    assert_close(joules(result, COMPONENT_OTHER), 12, 1e-9);
    g_assert_cmpstr(total_basis(&result.machine), ==, "measured");
}

static void test_estimates_shrink_to_fit_a_measured_node(void)
{
    g_auto(Rig) rig = {.power_w = {100, 150, 50, 70}};
    START(&rig, power("node"), estimate("cpu"), estimate("dram"), estimate("other"));
    rig_run(&rig, 1);
    Breakdown result = rig_finish(&rig);
    assert_close(joules(result, COMPONENT_CPU), 75, 1e-9);
    assert_close(joules(result, COMPONENT_DRAM), 25, 1e-9);
    assert_close(result.machine.energy_uj, 100e6, 1e-9);
}

static void test_a_container_below_its_parts_is_a_shortfall(void)
{
    g_auto(Rig) rig = {.power_w = {100, 10}};
    START(&rig, counter("cpu/0", 0), counter("platform", 0));
    rig_run(&rig, 1);
    Breakdown result = rig_finish(&rig);
    g_assert_cmpfloat(joules(result, COMPONENT_OTHER), ==, 0);
    assert_close(result.machine.energy_uj, 100e6, 1e-9);
    assert_close(result.shortfall_uj, 90e6, 0.01);
}

static void test_a_slow_average_is_not_a_short_jobs_power(void)
{
    g_auto(Rig) rig = {.power_w = {100, 500}, .window_ns = {0, 300 * NS_PER_S}};
    START(&rig, counter("cpu/0", 0), power("node"));
    rig_run(&rig, 5);
    Breakdown result = rig_finish(&rig);
    g_assert_false(result.components[COMPONENT_OTHER].is_known);
    assert_close(result.machine.energy_uj, 500e6, 1e-9);
    assert_flags(&rig, FLAG_SLOW_METER);
}

static void test_a_run_within_one_update_is_estimated(void)
{
    g_auto(Rig) rig = {.power_w = {100, 80}, .is_frozen = {TRUE}};
    START(&rig, counter("cpu/0", 0), estimate("cpu"));
    rig_pass(&rig, 500 * NS_PER_US);
    rig_read(&rig);
    assert_close(joules(rig_finish(&rig), COMPONENT_CPU), 0.04, 1e-6);
    assert_flags(&rig, FLAG_SHORT_RUN);
}

/* Random power, jitter, missed readings and resets: the total stays close, and the range true. */
static void test_random_runs(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int run = 0; run < 200; run++) {
        double max_count = g_rand_boolean(random) ? INTEL_MAX_COUNT : 65532611001;
        g_auto(Rig) rig = {.count = {max_count - g_rand_double_range(random, 0, 3e9)}};
        START(&rig, counter("cpu/0", (uint64_t)max_count), estimate("cpu"));
        for (int step = 0; step < 1500; step++) {
            if (step % 100 == 0)
                rig.power_w[0] = rig.power_w[1] = g_rand_double_range(random, 20, 400);
            if (g_rand_int_range(random, 0, 1000) == 0 && rig.count[0] > 1e9 &&
                rig.count[0] < max_count - 1e9)
                rig.count[0] = 0;
            rig.is_mute[0] = g_rand_int_range(random, 0, 20) == 0 && step < 1498;
            rig_pass(&rig, g_rand_int_range(random, 1, 40) * NS_PER_MS);
            rig_read(&rig);
        }
        Total cpu = rig_finish(&rig).components[COMPONENT_CPU];
        assert_close(cpu.energy_uj, rig.true_uj[0], 0.005);
        g_assert_cmpfloat(cpu.low_uj, <=, rig.true_uj[0]);
        g_assert_cmpfloat(cpu.high_uj, >=, rig.true_uj[0] * 0.999);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(test_every_wrap_is_counted_with_its_own_range);
    ADD_TEST(test_a_reset_is_bridged_wherever_it_falls);
    ADD_TEST(test_a_glitch_costs_nothing);
    ADD_TEST(test_a_counter_that_never_moves_is_estimated);
    ADD_TEST(test_a_freeze_is_filled_and_measuring_resumes);
    ADD_TEST(test_a_counter_that_was_only_unreadable_loses_nothing);
    ADD_TEST(test_a_denied_socket_beside_a_readable_one_is_estimated);
    ADD_TEST(test_power_stands_in_for_a_gpus_counter);
    ADD_TEST(test_a_lost_sensor_is_left_out_but_within_the_range);
    ADD_TEST(test_a_long_stop_is_flagged_and_a_short_one_is_exact);
    ADD_TEST(test_sleep_adds_no_energy);
    ADD_TEST(test_a_laptop_is_counted_once);
    ADD_TEST(test_estimates_shrink_to_fit_a_measured_node);
    ADD_TEST(test_a_container_below_its_parts_is_a_shortfall);
    ADD_TEST(test_a_slow_average_is_not_a_short_jobs_power);
    ADD_TEST(test_a_run_within_one_update_is_estimated);
    ADD_TEST(test_random_runs);
    return g_test_run();
}
