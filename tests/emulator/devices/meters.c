/* Meters that are a file or two each: [cray FILE], [micras], [battery NAME], and
 * [tap NAME], which is the true power that the tests' own instruments clamp on to. */
#include <math.h>

#include "devices.h"

#define CRAY "/sys/cray/pm_counters"

static Sensor *add_file(const Section *section, double update_ms, int (*show)(void *, GString *),
                        File *file)
{
    Sensor *sensor = sensor_build(section, *section->id ? section->id : section->name, update_ms);
    *file = (File){0444, show, .data = sensor, .sensor = sensor};
    return sensor;
}

static int show_cray(void *sensor, GString *out)
{
    g_string_printf(out, "%.0f J %" G_GINT64_FORMAT " us\n", floor(sensor_read_j(sensor)),
                    g_get_real_time());
    return 0;
}

void cray_build(const Section *section)
{
    add_file(section, 100, show_cray, tree_file(CRAY "/%s", section->id));
    tree_number(10, CRAY "/raw_scan_hz");
    tree_text("0 W", CRAY "/power_cap");
}

/* Two windows of the total, the slot, the instant, the peak, two connectors, and three rails. */
static int show_micras(void *sensor, GString *out)
{
    double uw = 1e6 * sensor_read_w(sensor);
    g_string_printf(out, "%.0f\n%.0f\n%.0f\n%.0f\n%.0f\n%.0f\n%.0f\n", uw, uw, 0.3 * uw, uw,
                    1.4 * uw, 0.3 * uw, 0.4 * uw);
    for (int rail = 0; rail < 3; rail++)
        g_string_append_printf(out, "%.0f 0 1000000\n", 0.2 * uw);
    return 0;
}

void micras_build(const Section *section)
{
    add_file(section, 50, show_micras, tree_file("/sys/class/micras/power"));
}

static int show_microwatts(void *sensor, GString *out)
{
    g_string_printf(out, "%.0f\n", 1e6 * sensor_read_w(sensor));
    return 0;
}

/* At 12 V, and negative, as some drivers have it while discharging. */
static int show_current(void *sensor, GString *out)
{
    g_string_printf(out, "%.0f\n", -1e6 * sensor_read_w(sensor) / 12);
    return 0;
}

void battery_build(const Section *section)
{
    g_autofree char *folder = g_strconcat("/sys/class/power_supply/", section->id, NULL);
    gboolean has_power = section_flag(section, "power", TRUE);
    add_file(section, 1000, has_power ? show_microwatts : show_current,
             tree_file("%s/%s", folder, has_power ? "power_now" : "current_now"));
    tree_text("Battery", "%s/type", folder);
    tree_number(12000000, "%s/voltage_now", folder);
    tree_text(section_text(section, "status", "Discharging"), "%s/status", folder);
    tree_text(section_text(section, "scope", NULL), "%s/scope", folder);
}

void tap_build(const Section *section)
{
    add_file(section, 0, show_microwatts, tree_file("/emulator/taps/%s", section->id));
}
