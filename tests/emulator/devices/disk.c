/* [disk NAME]: a block device, after the kernel's block/stat and ABI/stable/sysfs-block. */
#include <errno.h>

#include "devices.h"

enum {
    SECTOR_BYTES = 512
};

typedef struct {
    double reads, read_bytes, writes, written_bytes, busy_ms;
} Traffic;

static int show_stat(void *data, GString *out)
{
    const Traffic *t = data;
    double read_ms = t->busy_ms * t->reads / MAX(t->reads + t->writes, 1);
    g_string_printf(out, "%8.0f %8d %8.0f %8.0f %8.0f %8d %8.0f %8.0f %8d %8.0f %8.0f", t->reads, 0,
                    t->read_bytes / SECTOR_BYTES, read_ms, t->writes, 0,
                    t->written_bytes / SECTOR_BYTES, t->busy_ms - read_ms, 0, t->busy_ms,
                    t->busy_ms);
    for (int field = 0; field < 6; field++) /* discards and flushes */
        g_string_append_printf(out, " %8d", 0);
    g_string_append_c(out, '\n');
    return 0;
}

/* Adds "READS READ_BYTES WRITES WRITTEN_BYTES BUSY_MS". */
static int store_traffic(void *data, const char *text)
{
    Traffic *traffic = data;
    Traffic sum = *traffic;
    double *fields[] = {&sum.reads, &sum.read_bytes, &sum.writes, &sum.written_bytes, &sum.busy_ms};
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    if (g_strv_length(words) != G_N_ELEMENTS(fields))
        return EINVAL;
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        double added = 0;
        if (!parse_number(words[i], &added))
            return EINVAL;
        *fields[i] += added;
    }
    *traffic = sum;
    return 0;
}

void disk_build(const Section *section)
{
    const char *name = section->id;
    /* Loop, device-mapper and RAID devices have no model, and no hardware behind them. */
    const char *model = section_text(section, "model", NULL);
    g_autofree char *device = model ? g_strconcat("/sys/devices/pci0000:00/drive-", name, NULL)
                                    : g_strdup("/sys/devices/virtual");
    g_autofree char *folder = g_strdup_printf("%s/block/%s", device, name);
    tree_link(folder, "/sys/block/%s", name);
    if (model)
        tree_link(device, "%s/device", folder);
    tree_text(model, "%s/model", device);
    tree_text(section_text(section, "vendor", NULL), "%s/vendor", device);
    tree_number((guint64)(section_number(section, "size_gb", 1000) * 1e9 / SECTOR_BYTES), "%s/size",
                folder);
    tree_number(section_flag(section, "rotational", FALSE), "%s/queue/rotational", folder);
    tree_number(0, "%s/removable", folder);

    Traffic *traffic = g_new0(Traffic, 1);
    *tree_file("%s/stat", folder) = (File){0444, show_stat, .data = traffic};
    *tree_file("/emulator/disks/%s", name) = (File){0222, .store = store_traffic, .data = traffic};
}
