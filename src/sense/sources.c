#include "sense/source.h"

extern const Source RAPL_SOURCE, PERF_SOURCE, NVML_SOURCE, HWMON_SOURCE, DISK_SOURCE,
    ESTIMATE_SOURCE;
extern const Source DAEMON_SOURCE;

const Source *const SOURCES[] = {
    &RAPL_SOURCE,     /* Intel and AMD processors, through powercap */
    &PERF_SOURCE,     /* the same counters, through perf */
    &NVML_SOURCE,     /* NVIDIA GPUs */
    &HWMON_SOURCE,    /* the ACPI meter, Grace, and other drivers' channels */
    &DAEMON_SOURCE,   /* root's sensors, through jouleryd */
    &DISK_SOURCE,     /* a model of each drive */
    &ESTIMATE_SOURCE, /* a model of whatever is left */
    NULL,
};

/* Well above anything on the market, since these only tell a wrap from a reset or from rubbish. */
static double believable_w(const char *part)
{
    if (g_str_has_prefix(part, "cpu/") || g_str_has_prefix(part, "dram/"))
        return 1000;
    if (g_str_has_prefix(part, "gpu/") || g_str_has_prefix(part, "accelerator/"))
        return 3000;
    return 50000;
}

void discovery_add(Discovery *discovery, Channel channel)
{
    if (channel.max_w == 0)
        channel.max_w = believable_w(channel.part);
    g_array_append_val(discovery->channels, channel);
}
