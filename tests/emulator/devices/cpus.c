/* [cpus]: /sys/devices/system/cpu, after the kernel's admin-guide/cputopology. */
#include "devices.h"

#define CPUS "/sys/devices/system/cpu"

Cpus cpus = {"Emulated CPU", 1, 1, 1, 1, 2000};

static int all_cores(void)
{
    return cpus.packages * cpus.dies * cpus.cores;
}

int cpus_count(void)
{
    return all_cores() * cpus.threads;
}

int cpu_die(int cpu)
{
    return cpu % all_cores() / cpus.cores;
}

int cpu_package(int cpu)
{
    return cpu_die(cpu) / cpus.dies;
}

int cpu_core(int cpu)
{
    return cpu % (cpus.dies * cpus.cores);
}

/* The CPUs in the same group of `cores` cores as this one, as in "0-7,16-23". */
static char *group_list(int cpu, int cores)
{
    gboolean is_everything = cores == all_cores();
    int length = is_everything ? cpus_count() : cores;
    GString *list = g_string_new(NULL);
    for (int first = cpu % all_cores() / cores * cores; first < cpus_count();
         first += MAX(length, all_cores())) {
        g_string_append_printf(list, "%s%d", list->len ? "," : "", first);
        if (length > 1)
            g_string_append_printf(list, "-%d", first + length - 1);
    }
    return g_string_free(list, FALSE);
}

static void add_topology(int cpu)
{
    g_autofree char *folder = g_strdup_printf(CPUS "/cpu%d/topology", cpu);
    g_autofree char *core = group_list(cpu, 1);
    g_autofree char *die = group_list(cpu, cpus.cores);
    g_autofree char *package = group_list(cpu, cpus.dies * cpus.cores);
    tree_number(cpu_package(cpu), "%s/physical_package_id", folder);
    tree_number(cpu_die(cpu) % cpus.dies, "%s/die_id", folder);
    tree_number(cpu_core(cpu), "%s/core_id", folder);
    tree_text(core, "%s/core_cpus_list", folder);
    tree_text(core, "%s/thread_siblings_list", folder);
    tree_text(die, "%s/die_cpus_list", folder);
    tree_text(package, "%s/package_cpus_list", folder);
    tree_text(package, "%s/core_siblings_list", folder);
}

void cpus_build(const Section *section)
{
    cpus = (Cpus){
        .model = section_text(section, "model", cpus.model),
        .packages = (int)section_number(section, "packages", 1),
        .dies = (int)section_number(section, "dies", 1),
        .cores = (int)section_number(section, "cores", 1),
        .threads = (int)section_number(section, "threads", 1),
        .mhz = (int)section_number(section, "mhz", cpus.mhz),
        .is_arm = section_flag(section, "arm", FALSE),
        .is_virtual = section_flag(section, "virtual", FALSE),
    };
    if (cpus_count() < 1)
        section_refuse(section, "a machine needs a CPU");
    g_autofree char *all = group_list(0, all_cores());
    tree_text(all, CPUS "/online");
    tree_text(all, CPUS "/present");
    tree_text(all, CPUS "/possible");
    for (int cpu = 0; cpu < cpus_count(); cpu++)
        add_topology(cpu);
}
