/* [hwmon NAME]: one channel of a chip, after the kernel's hwmon/sysfs-interface. */
#include <string.h>

#include "devices.h"

static int show_energy(void *sensor, GString *out)
{
    g_string_printf(out, "%.0f\n", sensor_read_j(sensor) * 1e6);
    return 0;
}

static int show_power(void *sensor, GString *out)
{
    g_string_printf(out, "%.0f\n", sensor_read_w(sensor) * 1e6);
    return 0;
}

/* Returns the folder of the chip's files: its own, or its device's for an old-style driver. */
static char *add_chip(const Section *section)
{
    int chip = (int)section_number(section, "chip", 0);
    const char *driver = section_required(section, "driver");
    g_autofree char *platform = g_strdup_printf("platform/%s.%d", driver, chip);
    g_autofree char *device =
        g_strconcat("/sys/devices/", section_text(section, "device", platform), NULL);
    g_autofree char *own = g_strdup_printf("%s/hwmon/hwmon%d", device, chip);
    tree_link(own, "/sys/class/hwmon/hwmon%d", chip);
    tree_link(device, "%s/device", own);
    char *folder = g_strdup(section_flag(section, "under_device", FALSE) ? device : own);
    tree_text(driver, "%s/name", folder);
    return folder;
}

void hwmon_build(const Section *section)
{
    g_autofree char *folder = add_chip(section);
    const char *file = section_required(section, "file");
    g_autofree char *channel = g_strndup(file, strcspn(file, "_"));
    Sensor *sensor = sensor_build(section, section->id, 1);
    *tree_file("%s/%s", folder, file) = (File){
        .mode = section_flag(section, "public", TRUE) ? 0444 : 0440,
        .show = g_str_has_prefix(file, "energy") ? show_energy : show_power,
        .data = sensor,
        .sensor = sensor,
    };
    tree_text(section_text(section, "label", NULL), "%s/%s_label", folder, channel);
    tree_text(section_text(section, "oem_info", NULL), "%s/%s_oem_info", folder, channel);
    if (sensor->window_s > 0)
        tree_number((guint64)(sensor->window_s * 1e3 + 0.5), "%s/%s_average_interval", folder,
                    channel);
}
