/* Each drive, from its operations and bytes. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/disk.h"
#include "sense/modelled.h"

#define SECTOR_BYTES 512

typedef struct {
    int fd;
    DriveModel model;
    DriveActivity done;
    Modelled modelled;
} Drive;

typedef struct {
    Load *load;
    GArray *drives;
} Disks;

/* Names that are drives, as opposed to memory, files, or layers over other drives. NVMe's hidden
 * path devices (nvme0c0n1) repeat the namespace's traffic. */
static gboolean is_drive(const char *name)
{
    static const char *const patterns[] = {"sd*", "hd*", "vd*", "xvd*", "nvme*n*", "mmcblk?"};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        if (g_pattern_match_simple(patterns[i], name))
            return !g_pattern_match_simple("nvme*c*n*", name);
    }
    return FALSE;
}

static DriveType type_of(const Discovery *discovery, const char *name)
{
    if (name[0] == 'v' || name[0] == 'x')
        return DRIVE_VIRTUAL;
    g_autofree char *model = sysroot_read(discovery->root, "/sys/block/%s/device/model", name);
    static const char *const made_up[] = {"QEMU",           "Virtual",   "VBOX", "Elastic Block",
                                          "PersistentDisk", "nvme_card", "LIO",  "iSCSI"};
    for (size_t i = 0; model && i < G_N_ELEMENTS(made_up); i++) {
        if (strcasestr(model, made_up[i]))
            return DRIVE_VIRTUAL;
    }
    if (g_str_has_prefix(name, "nvme"))
        return DRIVE_NVME;
    return sysroot_read_number(discovery->root, "/sys/block/%s/queue/rotational", name) == 1
               ? DRIVE_HDD
               : DRIVE_SSD;
}

static gpointer disk_open(Discovery *discovery)
{
    Disks *disks = g_new(Disks, 1);
    *disks = (Disks){discovery->load, g_array_new(FALSE, FALSE, sizeof(Drive))};
    g_auto(GStrv) names = sysroot_list(discovery->root, "/sys/block");
    for (char **name = names; *name; name++) {
        /* An empty card reader has a size of 0. */
        if (!is_drive(*name) ||
            sysroot_read_number(discovery->root, "/sys/block/%s/size", *name) == 0)
            continue;
        DriveType type = type_of(discovery, *name);
        Drive drive = {sysroot_open(discovery->root, "/sys/block/%s/stat", *name),
                       drive_model_for(type, discovery->machine->is_server)};
        if (drive.fd < 0)
            continue;
        /* Further namespaces of one NVMe drive add their traffic, but no more idle power. */
        if (type == DRIVE_NVME && name > names && g_str_has_prefix(name[-1], "nvme") &&
            strncmp(name[-1], *name, (size_t)(strrchr(*name, 'n') - *name) + 1) == 0)
            drive.model.idle_w = 1e-3;

        Channel channel = modelled_channel(g_intern_string(*name), channel_text("disk/%s", *name),
                                           drive.model.low, drive.model.high);
        channel.label = drive_type_name(type);
        channel.idle_w = drive.model.idle_w;
        g_array_append_val(disks->drives, drive);
        discovery_add(discovery, channel);
    }
    return disks;
}

/* A count that falls has wrapped, or the drive was replaced. Either way that step is unknown. */
static double rate(double now, double before, double time_s)
{
    return time_s > 0 ? MAX(0, now - before) / time_s : 0;
}

static gboolean disk_read(gpointer state, guint index, Reading *reading)
{
    Disks *disks = state;
    Drive *drive = &g_array_index(disks->drives, Drive, index);
    char line[256];
    ssize_t n = pread(drive->fd, line, sizeof line - 1, 0);
    if (n <= 0)
        return FALSE;
    line[n] = '\0';

    double fields[7];
    char *next = line;
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        fields[i] = (double)strtoull(next, &next, 10);
    DriveActivity before = drive->done;
    DriveActivity now = {fields[0], fields[4], fields[2] * SECTOR_BYTES, fields[6] * SECTOR_BYTES};
    drive->done = now;

    double time_s = modelled_lap_s(&drive->modelled);
    DriveActivity per_second = {rate(now.reads, before.reads, time_s),
                                rate(now.writes, before.writes, time_s),
                                rate(now.read_bytes, before.read_bytes, time_s),
                                rate(now.written_bytes, before.written_bytes, time_s)};
    disks->load->io_bytes += (per_second.read_bytes + per_second.written_bytes) * time_s;
    modelled_add(&drive->modelled, drive_model_power(&drive->model, &per_second) * time_s, reading);
    return TRUE;
}

static void disk_close(gpointer state)
{
    Disks *disks = state;
    for (guint i = 0; i < disks->drives->len; i++)
        close(g_array_index(disks->drives, Drive, i).fd);
    g_array_unref(disks->drives);
    g_free(disks);
}

const Source DISK_SOURCE = {
    .name = "disk",
    .open = disk_open,
    .read = disk_read,
    .close = disk_close,
};
