#include "meter/sensors/source.h"

extern const Source RAPL_SOURCE, PERF_SOURCE, NVML_SOURCE, AMDSMI_SOURCE, LEVEL_ZERO_SOURCE,
    CRAY_SOURCE, COLLECTOR_SOURCE, HWMON_SOURCE, DAEMON_SOURCE, HSMP_SOURCE, PHI_SOURCE,
    BATTERY_SOURCE, DISK_SOURCE, ESTIMATE_SOURCE;

const Source *const SOURCES[] = {
    &RAPL_SOURCE,       /* Intel and AMD processors, through powercap */
    &PERF_SOURCE,       /* the same counters, through perf */
    &NVML_SOURCE,       /* NVIDIA GPUs */
    &AMDSMI_SOURCE,     /* AMD GPUs */
    &LEVEL_ZERO_SOURCE, /* Intel GPUs */
    &CRAY_SOURCE,       /* an HPE Cray blade's own meters */
    &COLLECTOR_SOURCE,  /* BMCs, wall meters, shunts and the site's own programs */
    &HWMON_SOURCE,      /* the ACPI meter, Grace, and other drivers' channels */
    &DAEMON_SOURCE,     /* root's sensors, through jouleryd */
    &HSMP_SOURCE,       /* EPYC sockets, without root */
    &PHI_SOURCE,        /* a Xeon Phi card */
    &BATTERY_SOURCE,    /* a laptop that is unplugged */
    &DISK_SOURCE,       /* a model of each drive */
    &ESTIMATE_SOURCE,   /* a model of whatever is left */
    NULL,
};

void discovery_add(Discovery *discovery, Channel channel)
{
    g_array_append_val(discovery->channels, channel);
}

void discovery_add_gpu_counter(Discovery *discovery, const Gpu *gpu)
{
    discovery_add(discovery, (Channel){.name = gpu->name,
                                       .part = gpu->part,
                                       .label = gpu->address,
                                       .refresh_ns = 20 * NS_PER_MS,
                                       .period_ns = 100 * NS_PER_MS,
                                       .unit_uj = 1});
}

Channel core_channel(Sysroot *root, int cpu)
{
    int64_t socket = sysroot_read_number(
        root, "/sys/devices/system/cpu/cpu%d/topology/physical_package_id", cpu);
    return (Channel){.name = channel_text("core%d", cpu),
                     .part = channel_text("cpu/%d/core%d", (int)MAX(socket, 0), cpu),
                     .is_fragment = TRUE,
                     .refresh_ns = NS_PER_MS,
                     .period_ns = NS_PER_S};
}

void discovery_add_failure(Discovery *discovery, const char *name, const char *cause,
                           const char *remedy)
{
    discovery_add(discovery, (Channel){.name = name,
                                       .part = channel_text("other/%s", name),
                                       .denied = cause,
                                       .remedy = remedy});
}

const char *part_whole(Sysroot *root, const char *part)
{
    g_auto(GStrv) words = g_strsplit(part, "/", 3);
    if (!words[1] || g_str_equal(words[0], "other"))
        return NULL;
    gboolean is_known = g_str_equal(words[0], "disk")
                            ? sysroot_access(root, "/sys/block/%s", words[1]) == 0
                            : g_ascii_isdigit(*words[1]) && !g_str_equal(words[0], "node");
    return is_known ? NULL : g_intern_string(words[0]);
}

void discovery_join_pieces(Discovery *discovery)
{
    GArray *channels = discovery->channels;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) shared = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < channels->len; i++) {
        const Channel *channel = channel_at(channels, i);
        if (!channel->is_fragment && !g_hash_table_add(seen, (gpointer)channel->part))
            g_hash_table_add(shared, (gpointer)channel->part);
    }
    for (guint i = 0; i < channels->len; i++) {
        Channel *channel = channel_at(channels, i);
        if (channel->is_fragment)
            continue;
        channel->whole = part_whole(discovery->root, channel->part);
        if (g_hash_table_contains(shared, channel->part)) {
            g_autofree char *name = g_strdelimit(g_strdup(channel->name), "/ ", '-');
            channel->whole = channel->whole ? channel->whole : channel->part;
            channel->part = channel_text("%s/%s", channel->part, name);
        }
    }
}
