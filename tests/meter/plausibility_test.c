/* Readings that cannot be true are replaced and flagged, and honest ones never are. */
#include "meter/bounds.h"
#include "rig.h"

static Channel bounded(Channel channel)
{
    channel.max_w = 0;
    bounds_set(&channel);
    return channel;
}

static Channel x86(Channel channel, int cores, double tdp_w)
{
    channel = bounded(channel);
    bounds_narrow_to_x86(
        &channel, (Processors){.sockets = 1, .cores = cores, .threads = 2 * cores, .tdp_w = tdp_w});
    return channel;
}

static Channel limited(Channel channel, double limit_w)
{
    channel = bounded(channel);
    bounds_narrow_to_gpu_limit(&channel, limit_w);
    return channel;
}

static void test_a_processor_of_milliwatts_is_estimated_however_short_the_run(void)
{
    for (int samples = 1; samples < 5000; samples *= 3) {
        g_auto(Rig) rig = {.power_w = {0.012, 60}};
        START(&rig, x86(power("cpu/0"), 16, 0), estimate("cpu"));
        rig_run(&rig, samples * 0.02);
        Total cpu = rig_finish(&rig).components[COMPONENT_CPU];
        assert_close(cpu.energy_uj, rig.true_uj[1], 1e-6);
        assert_close(cpu.high_uj, 2 * rig.true_uj[1], 1e-6);
        g_assert_cmpstr(total_basis(&cpu), ==, "estimated");
        assert_flags(&rig, FLAG_SENSOR_IMPLAUSIBLE);
    }
}

static void test_the_floor_rises_with_the_load(void)
{
    for (int is_busy = 0; is_busy <= 1; is_busy++) {
        g_auto(Rig) rig = {.power_w = {0.5, 20}, .has_load = {FALSE, TRUE}, .load = {0, is_busy}};
        START(&rig, x86(counter("cpu/0", 0), 8, 28), estimate("cpu"));
        rig_run(&rig, 10);
        assert_close(joules(rig_finish(&rig), COMPONENT_CPU), is_busy ? 200 : 5, 1e-6);
        assert_flags(&rig, is_busy ? FLAG_SENSOR_IMPLAUSIBLE : NO_FLAG);
    }
}

static void test_a_socket_that_is_seldom_busy_is_believed(void)
{
    g_auto(Rig) rig = {.power_w = {0.17, 20}, .has_load = {FALSE, TRUE}, .load = {0, 0.025}};
    START(&rig, x86(counter("cpu/0", 0), 4, 69), estimate("cpu"));
    rig_run(&rig, 10);
    assert_close(joules(rig_finish(&rig), COMPONENT_CPU), 1.7, 1e-3);
    assert_flags(&rig, NO_FLAG);
}

static void test_an_idle_socket_beside_a_busy_one_is_believed(void)
{
    g_auto(Rig) rig = {.power_w = {150, 1, 200}, .has_load = {0, 0, TRUE}, .load = {0, 0, 0.5}};
    START(&rig, x86(counter("cpu/0", 0), 32, 0), x86(counter("cpu/1", 0), 32, 0), estimate("cpu"));
    rig_run(&rig, 10);
    assert_close(joules(rig_finish(&rig), COMPONENT_CPU), 1510, 1e-6);
    assert_flags(&rig, NO_FLAG);
}

static void test_a_counter_that_runs_too_fast_is_estimated(void)
{
    g_auto(Rig) rig = {.power_w = {2400, 200}};
    START(&rig, x86(counter("cpu/0", 0), 96, 0), estimate("cpu"));
    rig_run(&rig, 5);
    assert_close(joules(rig_finish(&rig), COMPONENT_CPU), 1000, 1e-6);
    assert_flags(&rig, FLAG_SENSOR_IMPLAUSIBLE);
}

static void test_a_slow_counter_gives_way_to_the_power_sensor(void)
{
    const double counter_w[] = {0.25, 250 / 15.3};
    for (size_t i = 0; i < G_N_ELEMENTS(counter_w); i++) {
        g_auto(Rig) rig = {.power_w = {counter_w[i], 250}, .has_load = {TRUE}, .load = {1}};
        START(&rig, limited(counter("gpu/0", 0), 300), limited(power("gpu/0"), 300));
        rig_run(&rig, 7);
        Total gpu = rig_finish(&rig).components[COMPONENT_GPU];
        assert_close(gpu.energy_uj, 1750e6, 1e-6);
        g_assert_cmpstr(total_basis(&gpu), ==, "measured");
        assert_close(meter_power_w(rig.meter, 0), 250, 1e-6);
        assert_flags(&rig, FLAG_SENSOR_IMPLAUSIBLE);
    }
}

static void test_a_counter_that_jitters_gives_way_too(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_auto(Rig) rig = {.power_w = {0, 250}};
    START(&rig, bounded(counter("gpu/0", 0)), bounded(power("gpu/0")));
    for (int i = 0; i < 20; i++) {
        rig.count[0] = g_rand_double_range(random, 0.9e6, 1.1e6);
        rig_run(&rig, 0.5);
    }
    assert_close(joules(rig_finish(&rig), COMPONENT_GPU), 2500, 0.01);
    g_assert_true(flag_is_set(rig.flags, FLAG_SENSOR_IMPLAUSIBLE));
}

static void test_a_channel_is_believed_again_once_it_is_right(void)
{
    g_auto(Rig) rig = {.power_w = {100, 80}};
    START(&rig, x86(counter("cpu/0", 0), 16, 0), estimate("cpu"));
    for (int round = 0; round < 3; round++) {
        rig.power_w[0] = 0.01;
        rig_run(&rig, 100);
        rig.power_w[0] = 100;
        rig_run(&rig, 100);
    }
    Total cpu = rig_finish(&rig).components[COMPONENT_CPU];
    assert_close(cpu.energy_uj, 3 * (8000e6 + 10000e6), 0.02);
    assert_close(cpu.estimated_uj, 3 * 8000e6, 0.03);
    g_assert_true(meter_has_value(rig.meter, 0));
    assert_flags(&rig, FLAG_SENSOR_IMPLAUSIBLE);
}

static void test_a_wrong_second_sensor_does_not_stand_in(void)
{
    g_auto(Rig) rig = {.power_w = {100, 0.012, 80}, .is_frozen = {TRUE}};
    START(&rig, x86(counter("cpu/0", 0), 16, 0), x86(power("cpu/0"), 16, 0), estimate("cpu"));
    rig_run(&rig, 10);
    Total cpu = rig_finish(&rig).components[COMPONENT_CPU];
    assert_close(cpu.energy_uj, 800e6, 1e-3);
    g_assert_cmpstr(total_basis(&cpu), ==, "estimated");
}

static void test_the_sensor_above_a_gpus_limit_is_the_wrong_one(void)
{
    for (int wrong = 0; wrong <= 1; wrong++) {
        g_auto(Rig) rig = {.power_w = {30, 30}, .has_load = {TRUE, TRUE}, .load = {1, 1}};
        rig.power_w[wrong] = 752;
        START(&rig, limited(counter("gpu/0", 0), 80), limited(power("gpu/0"), 80));
        rig_run(&rig, 10);
        assert_close(joules(rig_finish(&rig), COMPONENT_GPU), 300, 0.01);
    }
}

static void test_a_frozen_node_meter_has_the_truth_in_its_range(void)
{
    const double changes_w[] = {200, 60, -100};
    for (size_t i = 0; i < G_N_ELEMENTS(changes_w); i++) {
        g_auto(Rig) rig = {.power_w = {140, 230}};
        START(&rig, counter("cpu/0", 0), power("node"));
        rig_run(&rig, 2);
        rig.power_w[0] += changes_w[i];
        rig_run(&rig, 20);
        Total machine = rig_finish(&rig).machine;
        double true_uj = rig.true_uj[0] + 22 * 90e6;
        g_assert_true(machine.low_uj < true_uj && true_uj < machine.high_uj);
        assert_flags(&rig, FLAG_COUNTER_STUCK);
    }
}

static void test_a_node_meter_that_is_only_slow_is_believed(void)
{
    g_auto(Rig) rig = {.power_w = {140, 230}};
    START(&rig, counter("cpu/0", 0), power("node"));
    for (int step = 0; step < 6; step++) {
        rig_run(&rig, 20);
        rig.power_w[0] = step % 2 ? 140 : 340;
        rig_run(&rig, 10);
        rig.power_w[1] = rig.power_w[0] + 90;
    }
    rig_finish(&rig);
    assert_flags(&rig, NO_FLAG);
}

/* With no limit to hold them against, even the last pair does not show which is wrong. */
static void test_sensors_that_disagree_are_both_in_the_range(void)
{
    const double pairs[][2] = {{37, 65}, {300, 200}, {8, 590}};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        g_auto(Rig) rig = {.power_w = {pairs[i][0], pairs[i][1]}, .has_load = {TRUE}, .load = {1}};
        START(&rig, bounded(counter("gpu/0", 0)), bounded(power("gpu/0")));
        rig_run(&rig, 5);
        Total gpu = rig_finish(&rig).components[COMPONENT_GPU];
        assert_close(gpu.energy_uj, rig.true_uj[0], 1e-6);
        assert_close(gpu.low_uj, MIN(rig.true_uj[0], rig.true_uj[1]), 0.01);
        assert_close(gpu.high_uj, MAX(rig.true_uj[0], rig.true_uj[1]), 0.01);
        assert_flags(&rig, FLAG_SENSORS_DISAGREE);
    }
}

static void test_a_node_meter_of_nothing_is_left_out(void)
{
    const double readings_w[] = {0, 0.01, 65535};
    for (size_t i = 0; i < G_N_ELEMENTS(readings_w); i++) {
        g_auto(Rig) rig = {.power_w = {100, readings_w[i]}};
        START(&rig, counter("cpu/0", 0), x86(power("node"), 16, 0));
        rig_run(&rig, 10);
        Breakdown result = rig_finish(&rig);
        g_assert_false(result.components[COMPONENT_OTHER].is_known);
        assert_close(result.machine.low_uj, 1000e6, 0.001);
        assert_flags(&rig, FLAG_SENSOR_IMPLAUSIBLE);
    }
}

static void test_a_node_a_little_below_its_parts_is_in_the_range(void)
{
    g_auto(Rig) rig = {.power_w = {300, 240}};
    START(&rig, counter("cpu/0", 0), power("node"));
    rig_run(&rig, 1);
    Total machine = rig_finish(&rig).machine;
    assert_close(machine.energy_uj, 300e6, 1e-6);
    assert_close(machine.low_uj, 240e6, 1e-6);
}

static void test_unusual_hardware_is_believed(void)
{
    const struct {
        Channel channel;
        double power_w;
    } cases[] = {
        {x86(counter("cpu/0", 0), 16, 28), 0.5},
        {x86(counter("cpu/0", 0), 4, 6), 35},
        {x86(counter("cpu/0", 0), 192, 0), 700},
        {bounded(power("cpu/0")), 0.02},
        {bounded(power("gpu/0")), 0},
        {bounded(counter("gpu/0", 0)), 1200},
        {x86(power("node"), 56, 350), 10000},
        {bounded(power("node")), 0.4},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Rig) rig = {.power_w = {cases[i].power_w}};
        START(&rig, cases[i].channel);
        rig_run(&rig, 10);
        Total machine = rig_finish(&rig).machine;
        g_assert_cmpfloat(fabs(machine.energy_uj - rig.true_uj[0]), <=, 10);
        assert_flags(&rig, NO_FLAG);
    }
}

static void test_a_gpu_that_sleeps_and_wakes_is_no_fault(void)
{
    g_auto(Rig) rig = {0};
    START(&rig, bounded(counter("gpu/0", 0)), bounded(power("gpu/0")));
    for (int step = 0; step < 5; step++) {
        rig.power_w[0] = rig.power_w[1] = step % 2 ? 100 : 0;
        rig_run(&rig, 10);
    }
    assert_close(joules(rig_finish(&rig), COMPONENT_GPU), 2000, 1e-6);
    assert_flags(&rig, NO_FLAG);
}

/* Both sensors update ten times a second, and the power is a mean over the second before. */
static void test_honest_sensors_agree_under_any_load(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int run = 0; run < 500; run++) {
        Channel pair[] = {bounded(counter("gpu/0", 0)), bounded(power("gpu/0"))};
        pair[0].refresh_ns = pair[1].refresh_ns = 100 * NS_PER_MS;
        double true_w = g_rand_double_range(random, 1, 60), recent_w[10];
        for (int i = 0; i < 10; i++)
            recent_w[i] = true_w;
        g_auto(Rig) rig = {.power_w = {true_w, true_w}};
        rig_start(&rig, pair, 2);
        for (int step = g_rand_int_range(random, 1, 1 + (2 << run % 8)); step > 0; step--) {
            if (g_rand_int_range(random, 0, 8) == 0)
                true_w = g_rand_boolean(random) ? 1 : g_rand_double_range(random, 50, 1200);
            rig.power_w[0] = true_w;
            rig.power_w[1] += (true_w - recent_w[step % 10]) / 10;
            recent_w[step % 10] = true_w;
            rig_pass(&rig, 100 * NS_PER_MS);
            rig_read(&rig);
            meter_forget(rig.meter, meter_settle(rig.meter, rig.now_ns));
        }
        assert_close(joules(rig_finish(&rig), COMPONENT_GPU), rig.true_uj[0] / 1e6, 1e-4);
        assert_flags(&rig, NO_FLAG);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(test_a_processor_of_milliwatts_is_estimated_however_short_the_run);
    ADD_TEST(test_the_floor_rises_with_the_load);
    ADD_TEST(test_a_socket_that_is_seldom_busy_is_believed);
    ADD_TEST(test_an_idle_socket_beside_a_busy_one_is_believed);
    ADD_TEST(test_a_counter_that_runs_too_fast_is_estimated);
    ADD_TEST(test_a_slow_counter_gives_way_to_the_power_sensor);
    ADD_TEST(test_a_counter_that_jitters_gives_way_too);
    ADD_TEST(test_a_channel_is_believed_again_once_it_is_right);
    ADD_TEST(test_a_wrong_second_sensor_does_not_stand_in);
    ADD_TEST(test_the_sensor_above_a_gpus_limit_is_the_wrong_one);
    ADD_TEST(test_a_frozen_node_meter_has_the_truth_in_its_range);
    ADD_TEST(test_a_node_meter_that_is_only_slow_is_believed);
    ADD_TEST(test_sensors_that_disagree_are_both_in_the_range);
    ADD_TEST(test_a_node_meter_of_nothing_is_left_out);
    ADD_TEST(test_a_node_a_little_below_its_parts_is_in_the_range);
    ADD_TEST(test_unusual_hardware_is_believed);
    ADD_TEST(test_a_gpu_that_sleeps_and_wakes_is_no_fault);
    ADD_TEST(test_honest_sensors_agree_under_any_load);
    return g_test_run();
}
