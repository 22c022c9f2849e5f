/* [proc]: /proc/stat, cpuinfo and meminfo, after the kernel's filesystems/proc. */
#include <string.h>

#include "devices.h"
#include "world.h"

enum {
    USER_HZ = 100,
    UPTIME_S = 1000
};

static void append_ticks(GString *out, const char *name, int count)
{
    guint64 user = (guint64)(world.busy_s * USER_HZ * count);
    guint64 idle = (guint64)((UPTIME_S + world.now_s - world.busy_s) * USER_HZ * count);
    g_string_append_printf(out, "%s %" G_GUINT64_FORMAT " 0 0 %" G_GUINT64_FORMAT " 0 0 0 0 0 0\n",
                           name, user, idle);
}

static int show_stat(G_GNUC_UNUSED void *data, GString *out)
{
    append_ticks(out, "cpu ", cpus_count());
    for (int cpu = 0; cpu < cpus_count(); cpu++) {
        char name[16];
        g_snprintf(name, sizeof name, "cpu%d", cpu);
        append_ticks(out, name, 1);
    }
    g_string_append(out,
                    "intr 0\nctxt 0\nbtime 0\nprocesses 1\nprocs_running 1\nprocs_blocked 0\n");
    return 0;
}

static void append_x86(GString *out, int cpu)
{
    int cores = cpus.dies * cpus.cores;
    g_string_append_printf(out,
                           "vendor_id\t: %s\nmodel name\t: %s\ncpu MHz\t\t: %d.000\n"
                           "physical id\t: %d\nsiblings\t: %d\ncore id\t\t: %d\ncpu cores\t: %d\n"
                           "flags\t\t: fpu tsc msr sse2 ht%s avx2\n",
                           strstr(cpus.model, "AMD") ? "AuthenticAMD" : "GenuineIntel", cpus.model,
                           cpus.mhz, cpu_package(cpu), cores * cpus.threads, cpu_core(cpu), cores,
                           cpus.is_virtual ? " hypervisor" : "");
}

/* An Arm kernel gives part numbers and no name. These are a Neoverse V2's. */
static void append_arm(GString *out)
{
    g_string_append(out, "BogoMIPS\t: 2000.00\nFeatures\t: fp asimd sve2\nCPU implementer\t: 0x41\n"
                         "CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd4f\n"
                         "CPU revision\t: 0\n");
}

static int show_cpuinfo(G_GNUC_UNUSED void *data, GString *out)
{
    for (int cpu = 0; cpu < cpus_count(); cpu++) {
        g_string_append_printf(out, "processor\t: %d\n", cpu);
        if (cpus.is_arm)
            append_arm(out);
        else
            append_x86(out, cpu);
        g_string_append_c(out, '\n');
    }
    return 0;
}

void proc_build(const Section *section)
{
    double total_kb = section_number(section, "memory_gb", 16) * 1024 * 1024;
    g_autofree char *meminfo =
        g_strdup_printf("MemTotal:       %.0f kB\nMemFree:        %.0f kB\nMemAvailable:   %.0f kB",
                        total_kb, total_kb / 2, total_kb / 2);
    tree_text(meminfo, "/proc/meminfo");
    *tree_file("/proc/cpuinfo") = (File){0444, show_cpuinfo};
    if (section_flag(section, "stat", TRUE))
        *tree_file("/proc/stat") = (File){0444, show_stat};
}
