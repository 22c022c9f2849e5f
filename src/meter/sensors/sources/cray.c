/* An HPE Cray blade's pm_counters, which anyone may read.
 *
 * Each file holds whole joules, its unit and perhaps a time. The node's includes all the others.
 */
#include <string.h>

#include "meter/sensors/files.h"

#define COUNTERS "/sys/cray/pm_counters"

static int64_t scan_period_ns(Sysroot *root)
{
    int64_t rate_hz = sysroot_read_number(root, COUNTERS "/raw_scan_hz");
    return NS_PER_S / (rate_hz > 0 ? rate_hz : 10);
}

/* `name` is a file's, less "_energy": cpu, cpu1, memory, accel0. */
static const char *part_of(const char *name)
{
    static const char *const kinds[][2] = {{"cpu", "cpu"}, {"memory", "dram"}, {"accel", "gpu"}};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!g_str_has_prefix(name, kinds[i][0]))
            continue;
        const char *number = name + strlen(kinds[i][0]);
        return *number ? channel_text("%s/%s", kinds[i][1], number) : kinds[i][1];
    }
    return NULL;
}

static gboolean cray_is_present(const Discovery *discovery)
{
    g_auto(GStrv) files = sysroot_list(discovery->root, COUNTERS);
    return files[0] != NULL;
}

static gpointer cray_open(Discovery *discovery)
{
    HeldFiles *files = held_files_new();
    int64_t period_ns = scan_period_ns(discovery->root);
    g_auto(GStrv) names = sysroot_list(discovery->root, COUNTERS);
    for (char **file = names; *file; file++) {
        if (!g_str_has_suffix(*file, "energy"))
            continue;
        g_autofree char *stem = g_strndup(*file, strcspn(*file, "_"));
        gboolean is_node = g_str_equal(*file, "energy");
        Channel channel = {
            .name = channel_text("cray/%s", is_node ? "node" : stem),
            .part = is_node ? "node" : part_of(stem),
            .refresh_ns = period_ns,
            .period_ns = period_ns / 2,
            .unit_uj = 1e6,
            .is_by_position = g_str_has_prefix(stem, "accel") && discovery->gpus->len > 1,
        };
        if (!channel.part)
            continue;
        /* The processor's own counters are a hundred times finer, so those are counted. */
        channel.is_fragment = !is_node && !part_within(channel.part, "gpu") &&
                              channels_have_sensor(discovery->earlier, channel.part);
        g_autofree char *path = g_strconcat(COUNTERS "/", *file, NULL);
        held_files_add(files, discovery, channel, path, 0);
    }
    return files;
}

static void cray_predict(Discovery *discovery)
{
    held_files_close(cray_open(discovery));
}

const Source CRAY_SOURCE = {
    .name = "cray",
    .blocks = TRUE,
    .is_present = cray_is_present,
    .open = cray_open,
    .predict = cray_predict,
    .read = held_files_read,
    .close = held_files_close,
};
