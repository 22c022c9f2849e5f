#include "meter/sensors/machine.h"

#include <string.h>

#define CPUS "/sys/devices/system/cpu/"
#define DMI "/sys/class/dmi/id/"

/* The kernel composes /proc/cpuinfo as it is read, and this much describes the first CPU. */
#define FIRST_CPU_BYTES 2048

/* What follows the colon on the first line that has this key, or "". */
static const char *field(const char *text, const char *key)
{
    for (const char *at = text; at && (at = strstr(at, key)); at++) {
        const char *colon = at + strlen(key) + strspn(at + strlen(key), " \t");
        if ((at == text || at[-1] == '\n') && *colon == ':')
            return colon + 1 + strspn(colon + 1, " \t");
    }
    return "";
}

static double number_field(const char *text, const char *key)
{
    const char *value = field(text, key);
    return g_ascii_isdigit(*value) ? MIN(g_ascii_strtod(value, NULL), G_MAXINT * 1024.0) : 0;
}

static int count_field(const char *text, const char *key)
{
    return (int)MIN(number_field(text, key), 1 << 20);
}

static void copy_field(const char *text, const char *key, char *copy, size_t size)
{
    const char *value = field(text, key);
    g_strlcpy(copy, value, MIN(size, strcspn(value, "\n") + 1));
}

/* How many CPUs a file such as "0-3,8" lists, or -1. */
static int count_listed(Sysroot *root, const char *name)
{
    g_autofree char *list = sysroot_read(root, CPUS "%s", name);
    if (!list)
        return -1;
    guint64 count = 0;
    for (char *at = list; g_ascii_isdigit(*at); at += *at == ',') {
        guint64 first = g_ascii_strtoull(at, &at, 10);
        count += (*at == '-' ? g_ascii_strtoull(at + 1, &at, 10) : first) - first + 1;
    }
    return (int)MIN(count, 1 << 20);
}

/* For a root without sysfs: the lines of a whole file that start with a word. */
static int count_lines(Sysroot *root, const char *path, const char *word)
{
    g_autofree char *text = sysroot_read(root, "%s", path);
    int count = 0;
    for (const char *at = text; at && (at = strstr(at, word)); at++)
        count += at == text || at[-1] == '\n';
    return count;
}

static void read_processor(const char *cpuinfo, MachineFacts *facts)
{
    copy_field(cpuinfo, *field(cpuinfo, "model name") ? "model name" : "cpu", facts->cpu_name,
               sizeof facts->cpu_name);
    if (*field(cpuinfo, "CPU implementer")) {
        g_strlcpy(facts->vendor, "Arm", sizeof facts->vendor);
        facts->family = count_field(cpuinfo, "CPU implementer");
        facts->model = count_field(cpuinfo, "CPU part");
    } else {
        copy_field(cpuinfo, "vendor_id", facts->vendor, sizeof facts->vendor);
        facts->family = count_field(cpuinfo, "cpu family");
        facts->model = count_field(cpuinfo, "model");
    }
}

static void read_topology(Sysroot *root, const char *cpuinfo, MachineFacts *facts)
{
    facts->cpus = count_listed(root, "online");
    if (facts->cpus <= 0)
        facts->cpus = count_lines(root, "/proc/cpuinfo", "processor");
    if (facts->cpus <= 0)
        facts->cpus = MAX(count_lines(root, "/proc/stat", "cpu") - 1, 1);

    /* lxcfs narrows the list of online CPUs to a container's own, but not the other lists. */
    int hidden = count_listed(root, "possible") - facts->cpus;
    int offline = hidden > 0 ? count_listed(root, "offline") : -1;
    facts->host_cpus = facts->cpus + (offline < 0 ? 0 : MAX(hidden - offline, 0));

    int siblings = count_field(cpuinfo, "siblings");
    int per_socket = count_listed(root, "cpu0/topology/core_siblings_list");
    if (per_socket <= 0)
        per_socket = siblings;
    if (per_socket > 0)
        facts->sockets = MAX((facts->host_cpus + per_socket / 2) / per_socket, 1);

    /* cpuinfo also counts right where only some cores have two threads. */
    if (siblings > 0 && siblings == per_socket) {
        facts->cores =
            (int)((int64_t)facts->host_cpus * count_field(cpuinfo, "cpu cores") / siblings);
    } else {
        int per_core = count_listed(root, "cpu0/topology/thread_siblings_list");
        facts->cores = per_core > 0 ? facts->host_cpus / per_core : 0;
    }
}

static gboolean is_guest(Sysroot *root, const char *cpuinfo)
{
    const char *flags = field(cpuinfo, "flags");
    if (*flags)
        return strstr(flags, " hypervisor") != NULL || g_str_has_prefix(flags, "hypervisor");

    /* Only x86 has that flag. Elsewhere the firmware's names tell. */
    static const char *const marks[] = {"Virtual", "QEMU", "KVM", "VMware", "Amazon EC2", "Google"};
    g_autofree char *names = sysroot_read(root, DMI "modalias");
    g_autofree char *vendor = sysroot_read(root, DMI "sys_vendor");
    g_autofree char *both = g_strconcat(vendor ? vendor : "", names, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        if (strstr(both, marks[i]))
            return strstr(both, ".metal") == NULL;
    }
    return FALSE;
}

/* The numbers are SMBIOS chassis types. */
static void read_chassis(Sysroot *root, MachineFacts *facts)
{
    int64_t type = sysroot_read_number(root, DMI "chassis_type");
    facts->is_server = type == 17 || type == 23 || type == 25 || type == 28 || type == 29;
    facts->is_laptop = (type >= 8 && type <= 11) || type == 14 || (type >= 30 && type <= 32);
    if (type <= 2) {
        g_auto(GStrv) supplies = sysroot_list(root, "/sys/class/power_supply");
        for (char **name = supplies; *name; name++)
            facts->is_laptop |= g_str_has_prefix(*name, "BAT");
    }
}

static void read_ratings(Sysroot *root, MachineFacts *facts)
{
    int64_t khz = sysroot_read_number(root, CPUS "cpu0/cpufreq/base_frequency");
    int64_t tdp_uw =
        sysroot_read_number(root, "/sys/class/powercap/intel-rapl:0/constraint_0_max_power_uw");
    facts->mhz = (double)MAX(khz, 0) / 1e3;
    /* Firmware that sets no limit leaves nonsense here. */
    facts->tdp_w = tdp_uw >= 2e6 && tdp_uw <= 1000e6 ? (double)tdp_uw / 1e6 : 0;
}

MachineFacts machine_describe(Sysroot *root)
{
    MachineFacts facts = {0};
    g_autofree char *cpuinfo = sysroot_read_head(root, FIRST_CPU_BYTES, "/proc/cpuinfo");
    g_autofree char *meminfo = sysroot_read_head(root, 64, "/proc/meminfo");
    read_processor(cpuinfo, &facts);
    read_topology(root, cpuinfo, &facts);
    facts.ram_gb = number_field(meminfo, "MemTotal") / (1 << 20);
    facts.is_guest = is_guest(root, cpuinfo);

    /* "cpu MHz" is the base clock only in a guest, and a guest's chassis is made up. */
    if (facts.is_guest) {
        facts.mhz = number_field(cpuinfo, "cpu MHz");
    } else {
        read_chassis(root, &facts);
        read_ratings(root, &facts);
    }
    CpuMarket market = node_market(&facts);
    facts.is_server = market == MARKET_SERVER;
    facts.is_laptop = market == MARKET_LAPTOP;
    return facts;
}

char *machine_processor_name(const MachineFacts *facts)
{
    if (*facts->cpu_name || !*facts->vendor)
        return g_strdup(*facts->cpu_name ? facts->cpu_name : "unknown");
    return g_strdup_printf("%s %x-%x", facts->vendor, facts->family, facts->model);
}

gboolean machine_is_amd(const MachineFacts *facts)
{
    return strstr(facts->vendor, "AMD") || strstr(facts->vendor, "Hygon");
}
