#include <sched.h>

#include "check.h"
#include "job/slurm/cpu_freq.h"

static void write_range(const char *folder, int cpu, const char *top_khz)
{
    g_autofree char *cpufreq =
        g_strdup_printf("%s/sys/devices/system/cpu/cpu%d/cpufreq", folder, cpu);
    g_autofree char *lowest = g_build_filename(cpufreq, "cpuinfo_min_freq", NULL);
    g_autofree char *highest = g_build_filename(cpufreq, "cpuinfo_max_freq", NULL);
    g_assert_cmpint(g_mkdir_with_parents(cpufreq, 0700), ==, 0);
    g_assert_true(g_file_set_contents(lowest, "800000\n", -1, NULL));
    g_assert_true(g_file_set_contents(highest, top_khz, -1, NULL));
}

static void the_offer_reaches_the_fastest_core_wherever_the_meter_runs(void)
{
    const char *folder = g_get_user_cache_dir();
    cpu_set_t allowed;
    g_assert_cmpint(sched_getaffinity(0, sizeof allowed, &allowed), ==, 0);
    g_setenv("SLURMD_NODENAME", "n1", TRUE);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed))
            write_range(folder, cpu, "3300000\n");
    }
    for (int fast = 0; fast < CPU_SETSIZE; fast++) {
        if (!CPU_ISSET(fast, &allowed))
            continue;
        write_range(folder, fast, "4800000\n");
        g_autoptr(Sysroot) root = sysroot_new(folder, NULL);
        g_autoptr(json_t) offer = slurm_clock_offer(root, NULL);
        g_assert_cmpfloat(json_number_value(json_object_get(offer, "default")), ==, 4800);
        write_range(folder, fast, "3300000\n");
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
    ADD_TEST(the_offer_reaches_the_fastest_core_wherever_the_meter_runs);
    return g_test_run();
}
