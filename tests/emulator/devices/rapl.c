/* [rapl TYPE:N[:M]]: a powercap zone, after the kernel's power/powercap. */
#include <math.h>
#include <string.h>

#include "devices.h"

typedef struct {
    Sensor *sensor;
    guint64 unit_nj; /* the driver holds the hardware's unit in whole nanojoules */
    guint64 max_count;
} Zone;

static int show_energy(void *data, GString *out)
{
    const Zone *zone = data;
    guint64 count = (guint64)(sensor_read_j(zone->sensor) * 1e9 / (double)zone->unit_nj);
    g_string_printf(out, "%" G_GUINT64_FORMAT "\n",
                    (count & zone->max_count) * zone->unit_nj / 1000);
    return 0;
}

static int show_power(void *sensor, GString *out)
{
    g_string_printf(out, "%.0f\n", sensor_read_w(sensor) * 1e6);
    return 0;
}

/* A zone lies inside its parent, and the class folder links to zones of every depth. */
static char *add_folder(const char *id)
{
    const char *colon = strrchr(id, ':');
    g_autofree char *parent_id = colon ? g_strndup(id, colon - id) : NULL;
    g_autofree char *parent =
        colon ? add_folder(parent_id) : g_strdup("/sys/devices/virtual/powercap");
    char *folder = g_strconcat(parent, "/", id, NULL);
    tree_link(folder, "/sys/class/powercap/%s", id);
    tree_number(colon == NULL, "%s/enabled", folder);
    if (colon)
        tree_link(parent, "%s/device", folder);
    return folder;
}

static void add_counter(const Section *section, const char *folder, Sensor *sensor)
{
    Zone *zone = g_new(Zone, 1);
    *zone = (Zone){sensor, (guint64)section_number(section, "unit_nj", 61035),
                   (guint64)exp2(section_number(section, "bits", 32)) - 1};
    sensor->wrap_j = (double)((zone->max_count + 1) * zone->unit_nj) / 1e9;
    mode_t mode = section_flag(section, "public", FALSE) ? 0444 : 0400;
    *tree_file("%s/energy_uj", folder) = (File){mode, show_energy, .data = zone, .sensor = sensor};
    if (section_flag(section, "range", TRUE))
        tree_number(zone->max_count * zone->unit_nj / 1000, "%s/max_energy_range_uj", folder);
}

void rapl_build(const Section *section)
{
    g_autofree char *folder = add_folder(section->id);
    Sensor *sensor = sensor_build(section, section->id, 1e3 / 1024);
    tree_text(section_required(section, "name"), "%s/name", folder);
    if (section_flag(section, "counter", TRUE))
        add_counter(section, folder, sensor);
    else
        *tree_file("%s/power_uw", folder) =
            (File){0444, show_power, .data = sensor, .sensor = sensor};

    guint64 tdp_uw = (guint64)(section_number(section, "tdp_w", 0) * 1e6);
    if (tdp_uw) {
        tree_text("long_term", "%s/constraint_0_name", folder);
        tree_number(tdp_uw, "%s/constraint_0_max_power_uw", folder);
        tree_number(tdp_uw, "%s/constraint_0_power_limit_uw", folder);
        tree_number(999424, "%s/constraint_0_time_window_us", folder);
    }
}
