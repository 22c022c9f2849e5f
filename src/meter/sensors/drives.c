#include "meter/sensors/drives.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SECTOR_BYTES 512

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

static DriveType type_of(Sysroot *root, const char *name, const char *model)
{
    static const char *const made_up[] = {"QEMU",           "Virtual",   "VBOX", "Elastic Block",
                                          "PersistentDisk", "nvme_card", "LIO",  "iSCSI"};
    for (size_t i = 0; model && i < G_N_ELEMENTS(made_up); i++) {
        if (strcasestr(model, made_up[i]))
            return DRIVE_VIRTUAL;
    }
    if (g_str_has_prefix(name, "nvme"))
        return DRIVE_NVME;
    return sysroot_read_number(root, "/sys/block/%s/queue/rotational", name) == 1 ? DRIVE_HDD
                                                                                  : DRIVE_SSD;
}

static void drive_clear(gpointer drive)
{
    close(((Drive *)drive)->fd);
}

GArray *drives_open(Sysroot *root)
{
    GArray *drives = g_array_new(FALSE, FALSE, sizeof(Drive));
    g_array_set_clear_func(drives, drive_clear);
    g_auto(GStrv) names = sysroot_list(root, "/sys/block");
    for (char **name = names; *name; name++) {
        /* An empty card reader has a size of 0. */
        if (!is_drive(*name) || sysroot_read_number(root, "/sys/block/%s/size", *name) == 0)
            continue;
        gboolean is_paravirtual = **name == 'v' || **name == 'x';
        g_autofree char *model =
            is_paravirtual ? NULL : sysroot_read(root, "/sys/block/%s/device/model", *name);
        Drive drive = {.name = g_intern_string(*name),
                       .model = g_intern_string(model ? model : *name),
                       .type = is_paravirtual ? DRIVE_VIRTUAL : type_of(root, *name, model),
                       .fd = sysroot_open(root, "/sys/block/%s/stat", *name)};
        drive.is_further_namespace =
            drive.type == DRIVE_NVME && name > names && g_str_has_prefix(name[-1], "nvme") &&
            strncmp(name[-1], *name, (size_t)(strrchr(*name, 'n') - *name) + 1) == 0;
        if (drive.fd >= 0)
            g_array_append_val(drives, drive);
    }
    return drives;
}

gboolean drive_read(const Drive *drive, DriveActivity *done)
{
    char line[256];
    ssize_t n = pread(drive->fd, line, sizeof line - 1, 0);
    if (n <= 0)
        return FALSE;
    line[n] = '\0';

    double fields[7];
    char *next = line;
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        fields[i] = (double)strtoull(next, &next, 10);
    *done = (DriveActivity){.reads = fields[0],
                            .writes = fields[4],
                            .read_bytes = fields[2] * SECTOR_BYTES,
                            .written_bytes = fields[6] * SECTOR_BYTES};
    return TRUE;
}
