#include "meter/sensors/inventory.h"

#include <glob.h>
#include <string.h>
#include <sys/stat.h>

/* A hwmon chip counts only by its files for power, current or energy, so that a drive's or a
 * network card's thermometer may come and go. */
static const char *const SENSOR_PATTERNS[] = {
    "/sys/class/powercap/*:*",
    "/sys/bus/event_source/devices/power",
    "/sys/class/hwmon/*/[cep]*[0-9]_input",
    "/sys/class/hwmon/*/power*_average",
    "/sys/class/hwmon/*/device/power*_average",
    "/proc/driver/nvidia/gpus/*",
    "/sys/bus/pci/drivers/amdgpu/*:*",
    "/sys/bus/pci/drivers/i915/*:*",
    "/sys/bus/pci/drivers/xe/*:*",
    "/sys/cray/pm_counters",
    "/dev/hsmp",
    "/sys/class/micras",
    "/sys/class/power_supply/BAT*",
};

int64_t inventory_inode(Sysroot *root, const char *path)
{
    g_autofree char *real = g_strconcat(sysroot_folder(root), path, NULL);
    struct stat status;
    return lstat(real, &status) == 0 ? (int64_t)(status.st_ino & INT64_MAX) : 0;
}

void inventory_add(json_t *inventory, Sysroot *root, const char *pattern)
{
    g_autofree char *folder = g_regex_escape_string(sysroot_folder(root), -1);
    g_autofree char *real = g_strconcat(folder, pattern, NULL);
    glob_t found = {0};
    glob(real, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i] + strlen(sysroot_folder(root));
        json_object_set_new(inventory, path, json_integer(inventory_inode(root, path)));
    }
    globfree(&found);
}

json_t *inventory_of_sensors(Sysroot *root)
{
    json_t *inventory = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(SENSOR_PATTERNS); i++)
        inventory_add(inventory, root, SENSOR_PATTERNS[i]);
    return inventory;
}

char *inventory_name_extra(json_t *inventory, const json_t *other)
{
    const char *path = NULL, *first = NULL;
    const json_t *inode = NULL;
    int n_extra = 0;
    json_object_foreach (inventory, path, inode) {
        if (!json_object_get(other, path) && n_extra++ == 0)
            first = path;
    }
    return n_extra > 1 ? g_strdup_printf("%s and %d more", first, n_extra - 1) : g_strdup(first);
}
