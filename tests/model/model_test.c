#include "check.h"
#include "model/disk.h"
#include "model/node.h"

static const MachineFacts MILAN = {
    .cpu_name = "AMD EPYC 7763 64-Core Processor",
    .vendor = "AuthenticAMD",
    .family = 0x19,
    .model = 1,
    .sockets = 2,
    .cores = 128,
    .cpus = 256,
    .ram_gb = 512,
};

static void names_tell_market_and_generation(void)
{
    static const struct {
        const char *name;
        CpuMarket market;
        int launch_year;
    } cases[] = {
        {"Intel(R) Xeon(R) CPU E5-2620 v3 @ 2.40GHz", MARKET_SERVER, 2014},
        {"Intel(R) Xeon(R) CPU           X5670  @ 2.93GHz", MARKET_SERVER, 2010},
        {"xeone5440", MARKET_SERVER, 2007},
        {"xeone5-4640", MARKET_SERVER, 2012},
        {"INTEL(R) XEON(R) PLATINUM 8581C CPU @ 2.10GHz", MARKET_SERVER, 2024},
        {"Xeon Silver 4214", MARKET_SERVER, 2019},
        {"AMD EPYC 7R13 Processor", MARKET_SERVER, 2021},
        {"Intel Core Processor (Broadwell, IBRS)", MARKET_SERVER, 2016},
        {"11th Gen Intel(R) Core(TM) i7-1165G7 @ 2.80GHz", MARKET_LAPTOP},
        {"Intel(R) Core(TM) Ultra 7 155H", MARKET_LAPTOP},
        {"AMD Ryzen 7 PRO 5850U with Radeon Graphics", MARKET_LAPTOP},
        {"AMD Ryzen 9 7950X 16-Core Processor", MARKET_DESKTOP},
        {"Intel(R) Core(TM) i7-8700 CPU @ 3.20GHz", MARKET_DESKTOP},
        {"QEMU Virtual CPU version 2.5+", MARKET_UNKNOWN},
        {"", MARKET_UNKNOWN},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        CpuIdentity cpu = cpu_identify(cases[i].name);
        if (cpu.market != cases[i].market || cpu.launch_year != cases[i].launch_year)
            g_error("%s: market %d, year %d", cases[i].name, cpu.market, cpu.launch_year);
    }
    g_assert_cmpint(cpu_identify(MILAN.cpu_name).cores, ==, 64);
    assert_close(cpu_identify(cases[0].name).mhz, 2400, 1e-9);
}

static void the_range_widens_with_what_is_unknown(void)
{
    MachineSpec spec = {cpu_identify("Xeon Gold 6248"), 2019, 2, 40, 80, 2500, 150, 192};
    WallEstimate known = wall_estimate(&spec);
    g_assert_false(known.outside_data);

    MachineSpec vague = {.cpu = spec.cpu};
    g_assert_cmpfloat(wall_estimate(&vague).spread[10], >, 1.3 * known.spread[10]);
    spec.year = 2026;
    WallEstimate future = wall_estimate(&spec);
    g_assert_true(future.outside_data);
    g_assert_cmpfloat(future.spread[10], >, 1.1 * known.spread[10]);
}

static void a_guest_is_its_share_of_a_host(void)
{
    MachineFacts guest = MILAN;
    guest.is_guest = TRUE;
    guest.sockets = guest.cores = guest.cpus = 8;
    NodeModel host = node_model_for(&MILAN);
    NodeModel share = node_model_for(&guest);
    assert_close(share.wall.power_w[10], host.wall.power_w[10] / 32, 0.3);
    g_assert_cmpfloat(share.wall.high, >, host.wall.high);
}

static void busy_cores_cost_more_than_busy_siblings(void)
{
    PowerCurve cpu = node_model_for(&MILAN).cpu;
    double half_w = power_curve_at(&cpu, 0.5);
    g_assert_cmpfloat(half_w - cpu.power_w[0], >, 3 * (cpu.power_w[10] - half_w));
    assert_close(power_curve_at(&cpu, 0.05), (cpu.power_w[0] + cpu.power_w[1]) / 2, 1e-9);
    assert_close(power_curve_at(&cpu, 7), cpu.power_w[10], 1e-9);
    assert_close(power_curve_at(&cpu, NAN), cpu.power_w[0], 1e-9);
}

static int maybe(GRand *random, int limit)
{
    return g_rand_boolean(random) ? g_rand_int_range(random, 1, limit) : 0;
}

static void any_machine_has_positive_rising_parts_that_add_up(void)
{
    const char *const names[] = {"",      "Xeon", "EPYC 9654", "Core i5-8250U", "Ryzen 5 3600",
                                 "Cortex"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 3000; round++) {
        MachineFacts facts = {.sockets = maybe(random, 9),
                              .cores = maybe(random, 300),
                              .cpus = maybe(random, 600),
                              .mhz = maybe(random, 5000),
                              .tdp_w = maybe(random, 500),
                              .ram_gb = maybe(random, 4000),
                              .is_guest = g_rand_boolean(random)};
        g_strlcpy(facts.cpu_name, names[round % G_N_ELEMENTS(names)], sizeof facts.cpu_name);
        NodeModel model = node_model_for(&facts);
        const PowerCurve *parts[] = {&model.cpu, &model.dram, &model.rest};
        for (int level = 0; level < MODEL_LEVELS; level++) {
            double sum_w = 0;
            for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
                g_assert_cmpfloat(parts[i]->power_w[level], >, 0);
                g_assert_cmpfloat(parts[i]->power_w[level] + 1e-9, >=,
                                  parts[i]->power_w[MAX(level - 1, 0)]);
                g_assert_true(parts[i]->low < 1 && parts[i]->high > 1);
                sum_w += parts[i]->power_w[level];
            }
            assert_close(sum_w, model.wall.power_w[level], 1e-9);
        }
    }
}

static void a_drive_runs_from_idle_to_its_rating(void)
{
    DriveModel hdd = drive_model_for(DRIVE_HDD, TRUE);
    assert_close(drive_model_power(&hdd, &(DriveActivity){0}), 5.8, 1e-9);
    assert_close(drive_model_power(&hdd, &(DriveActivity){.reads = 85}), 7.6, 1e-9);
    assert_close(drive_model_power(&hdd, &(DriveActivity){.written_bytes = 1e12}), 9.4, 1e-9);
    g_assert_cmpfloat(drive_model_for(DRIVE_NVME, FALSE).idle_w, <, 1);
    g_assert_cmpstr(drive_type_name(DRIVE_NVME), ==, "nvme");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(names_tell_market_and_generation);
    ADD_TEST(the_range_widens_with_what_is_unknown);
    ADD_TEST(a_guest_is_its_share_of_a_host);
    ADD_TEST(busy_cores_cost_more_than_busy_siblings);
    ADD_TEST(any_machine_has_positive_rising_parts_that_add_up);
    ADD_TEST(a_drive_runs_from_idle_to_its_rating);
    return g_test_run();
}
