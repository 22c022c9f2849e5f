#include "job/slurm/cpu_freq.h"

#include <sched.h>
#include <string.h>

#include "base/error.h"
#include "base/flag.h"
#include "base/protocol/settings.h"
#include "job/slurm/overlap_step.h"
#include "meter/usage/launch.h"
#include "model/projection.h"

#define CPUFREQ "/sys/devices/system/cpu/cpu%d/cpufreq/"
#define KHZ_PER_MHZ 1e3
#define STEP_KHZ 100000

struct SlurmClock {
    OverlapStep *step;
    char option[48];
};

double slurm_clock_read_mhz(Sysroot *root, int cpu)
{
    /* Under any governor but userspace, the file holds no number. */
    return (double)MAX(0, sysroot_read_number(root, CPUFREQ "scaling_setspeed", cpu)) / KHZ_PER_MHZ;
}

/* Of the job's CPUs. Slurm clamps a request to each of the slower ones' ranges. */
static int fastest_cpu(Sysroot *root)
{
    int fastest = sched_getcpu();
    int64_t most_khz = 0;
    cpu_set_t allowed = {0};
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        int64_t khz = CPU_ISSET(cpu, &allowed)
                          ? sysroot_read_number(root, CPUFREQ "cpuinfo_max_freq", cpu)
                          : 0;
        if (khz > most_khz) {
            most_khz = khz;
            fastest = cpu;
        }
    }
    return fastest;
}

static GArray *read_choices(Sysroot *root)
{
    int cpu = fastest_cpu(root);
    GArray *choices = g_array_new(FALSE, FALSE, sizeof(double));
    g_autofree char *table = sysroot_read(root, CPUFREQ "scaling_available_frequencies", cpu);
    char *next = table ? table : "";
    for (double khz; (khz = g_ascii_strtod(next, &next)) > 0;)
        settings_insert(choices, khz / KHZ_PER_MHZ);
    int64_t min_khz = sysroot_read_number(root, CPUFREQ "cpuinfo_min_freq", cpu);
    for (int64_t khz = table ? 0 : sysroot_read_number(root, CPUFREQ "cpuinfo_max_freq", cpu);
         khz >= MAX(min_khz, STEP_KHZ); khz -= STEP_KHZ)
        settings_insert(choices, (double)khz / KHZ_PER_MHZ);
    return choices;
}

json_t *slurm_clock_offer(Sysroot *root, GError **error)
{
    g_autoptr(GArray) choices = launch_is_on_a_node() ? read_choices(root) : NULL;
    if (!choices || choices->len == 0) {
        error_failed(error, "cannot vary freq: %s",
                     choices ? CONTROLS[CONTROL_FREQ].absence
                             : "this is none of the job's nodes (use a batch script)");
        return NULL;
    }
    json_t *list = json_array();
    double highest = 0;
    for (guint i = 0; i < choices->len; i++) {
        json_array_append_new(list, json_real(g_array_index(choices, double, i)));
        highest = MAX(highest, g_array_index(choices, double, i));
    }
    return json_pack("{so sf}", "choices", list, "default", highest);
}

/* Slurm rounds up to a step of the hardware's, and jouleryd down. */
static double round_down(Sysroot *root, double mhz)
{
    g_autoptr(json_t) offer = slurm_clock_offer(root, NULL);
    double rounded = 0;
    size_t i = 0;
    const json_t *choice = NULL;
    json_array_foreach (json_object_get(offer, "choices"), i, choice) {
        if (json_number_value(choice) <= mhz)
            rounded = MAX(rounded, json_number_value(choice));
    }
    return rounded > 0 ? rounded : mhz;
}

SlurmClock *slurm_clock_hold(Sysroot *root, double mhz, gboolean this_node, json_t *record,
                             GError **error)
{
    g_auto(GStrv) nodes = this_node ? NULL : launch_allocated_nodes();
    char *own[] = {(char *)launch_node_name(), NULL};
    SlurmClock *clock = g_new(SlurmClock, 1);
    g_snprintf(clock->option, sizeof clock->option, "--cpu-freq=%.0f",
               round_down(root, mhz) * KHZ_PER_MHZ);
    clock->step = overlap_step_start(nodes ? nodes : own, clock->option, "clock", error);

    double least_mhz = 0, most_mhz = 0;
    if (clock->step && !overlap_step_is_ready(clock->step, &least_mhz, &most_mhz))
        error_failed(error, "Slurm did not start a step in time");
    else if (clock->step && least_mhz == 0)
        error_failed(error, "Slurm's --cpu-freq had no effect: it needs the task plugin affinity "
                            "or cgroup, and the governor userspace");
    else if (clock->step) {
        json_object_set_new(record, "settings",
                            json_pack("{s{so so ss}}", CONTROLS[CONTROL_FREQ].key, "requested",
                                      control_to_json(CONTROL_FREQ, mhz), "effective",
                                      control_to_json(CONTROL_FREQ, most_mhz), "by", "slurm"));
        return clock;
    }
    slurm_clock_release(clock, NULL);
    return NULL;
}

const char *slurm_clock_request(const SlurmClock *clock)
{
    return strchr(clock->option, '=') + 1;
}

void slurm_clock_release(SlurmClock *clock, json_t *flags)
{
    if (clock->step) {
        if (overlap_step_is_over(clock->step) && flags)
            flag_add(flags, FLAG_SETTING_LOST, "the step that held the clock ended before the job");
        overlap_step_send(clock->step, json_object());
        if (overlap_step_finish(clock->step) && flags)
            flag_add(flags, FLAG_SETTING_DISTURBED,
                     "something else changed the clock (a step with a --cpu-freq of its own?)");
    }
    g_free(clock);
}
