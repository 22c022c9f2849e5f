/* Knobs that hold one number: power limits, and the uncore's and GPUs' clocks. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "devices.h"
#include "world.h"

#define RAPL_UNIT_UW 125000
#define RAPL_MASK 0x7fff

typedef struct Number Number;
struct Number {
    guint64 value;
    guint64 step;
    guint64 least, most; /* a value outside is refused; with `most` 0, none is */
    guint64 mask;        /* of the steps that are kept, if not 0 */
    int error;           /* of every write */
    gboolean is_off_at_zero;

    Load *load; /* which it caps, or whose clock it sets */
    double units_per_w, full_clock;
    Number *enabled, *burst; /* of a zone's long-term limit */
    Number *limit;           /* of those two */
};

static int show_number(void *number, GString *out)
{
    g_string_printf(out, "%" G_GUINT64_FORMAT "\n", ((Number *)number)->value);
    return 0;
}

static void take_effect(const Number *number)
{
    if (number->limit)
        number = number->limit;
    if (!number->load)
        return;
    gboolean is_on =
        number->enabled ? number->enabled->value : number->value || !number->is_off_at_zero;
    guint64 cap = number->burst ? MIN(number->value, number->burst->value) : number->value;
    if (number->units_per_w > 0)
        number->load->cap_w = is_on ? fmax((double)cap / number->units_per_w, 1e-3) : 0;
    if (number->full_clock > 0)
        number->load->clock = number->value ? (double)number->value / number->full_clock : 1;
    world_changed();
}

static int store_number(void *data, const char *text)
{
    Number *number = data;
    guint64 value = 0;
    if (!g_ascii_string_to_unsigned(text, 10, number->least,
                                    number->most ? number->most : G_MAXUINT64, &value, NULL))
        return EINVAL;
    if (number->error)
        return number->error;
    number->value =
        (value / number->step & (number->mask ? number->mask : G_MAXUINT64)) * number->step;
    take_effect(number);
    return 0;
}

static Number *add_number(Number number, const char *folder, const char *name)
{
    Number *copy = g_new(Number, 1);
    *copy = number;
    copy->step = MAX(copy->step, 1);
    *tree_file("%s/%s", folder, name) = (File){0644, show_number, store_number, copy};
    take_effect(copy);
    return copy;
}

static Load *load_of(const Section *section)
{
    Load *load = load_named(section_required(section, "load"));
    if (!load)
        section_refuse(section, "there is no such load");
    return load;
}

static guint64 scaled(const Section *section, const char *key, double fallback, double scale)
{
    return (guint64)(section_number(section, key, fallback) * scale);
}

/* [rapl-limit ZONE]. The driver rounds down to eighths of a watt, keeps 15 bits and checks nothing.
 */
void rapl_limit_build(const Section *section)
{
    g_autofree char *link = g_strconcat("/sys/class/powercap/", section->id, NULL);
    if (!tree_find(link))
        section_refuse(section, "there is no such zone");
    const char *zone = tree_find(link)->target->path;
    guint64 tdp_uw = scaled(section, "tdp_w", 0, 1e6), least_uw = scaled(section, "min_w", 0, 1e6);
    gboolean is_locked = section_flag(section, "locked", FALSE),
             is_on = section_flag(section, "enabled", !is_locked);
    Number limit = {is_on || is_locked ? tdp_uw : 0, RAPL_UNIT_UW, .mask = RAPL_MASK,
                    .error = is_locked ? ENODATA : 0};

    /* Only a package has a burst limit, and `enabled` switches it together with the other. */
    if (strchr(section->id, ':') == strrchr(section->id, ':')) {
        Number burst = limit;
        burst.value = limit.value / 5 * 6;
        burst.error = section_flag(section, "burst_locked", is_locked) ? ENODATA : 0;
        limit.burst = add_number(burst, zone, "constraint_1_power_limit_uw");
        tree_text("short_term", "%s/constraint_1_name", zone);
        tree_number(2 * tdp_uw, "%s/constraint_1_max_power_uw", zone);
    }

    limit.load = load_of(section);
    limit.units_per_w = 1e6;
    limit.enabled =
        add_number((Number){is_on, .most = 1, .error = is_locked ? ENOSYS : 0}, zone, "enabled");
    limit.enabled->limit = add_number(limit, zone, "constraint_0_power_limit_uw");
    if (limit.burst)
        limit.burst->limit = limit.enabled->limit;
    tree_text("long_term", "%s/constraint_0_name", zone);
    tree_number(tdp_uw, "%s/constraint_0_max_power_uw", zone);
    if (least_uw)
        tree_number(least_uw, "%s/constraint_0_min_power_uw", zone);
}

/* [uncore NAME]. The driver truncates to 100 MHz, and takes any ratio from 1 to 127. With TPMI, a
 * cluster refuses a lower limit below one that was written to its package. */
void uncore_build(const Section *section)
{
    g_autofree char *folder =
        g_strconcat("/sys/devices/system/cpu/intel_uncore_frequency/", section->id, NULL);
    guint64 min_khz = scaled(section, "min_mhz", 1200, 1e3),
            max_khz = scaled(section, "max_mhz", 2400, 1e3),
            package_min_khz = scaled(section, "package_min_mhz", 0, 1e3);
    tree_number(min_khz, "%s/initial_min_freq_khz", folder);
    tree_number(max_khz, "%s/initial_max_freq_khz", folder);
    Number limit = {.value = max_khz, .step = 100000, .least = 100000, .most = 12799999};
    add_number(limit, folder, "max_freq_khz");
    limit.value = MAX(min_khz, package_min_khz);
    limit.least = MAX(limit.least, package_min_khz);
    add_number(limit, folder, "min_freq_khz");
}

/* [hwmon-cap N]: the limit of hwmonN. amdgpu truncates to whole watts and checks the range.
 * With `intel`, it is power1_max instead, in eighths of a watt, where 0 switches it off. */
void hwmon_cap_build(const Section *section)
{
    g_autofree char *link = g_strconcat("/sys/class/hwmon/hwmon", section->id, NULL);
    if (!tree_find(link))
        section_refuse(section, "there is no such chip");
    const char *chip = tree_find(link)->target->path;
    guint64 least_uw = scaled(section, "min_w", 0, 1e6),
            most_uw = scaled(section, "max_w", 300, 1e6);
    Number limit = {section_flag(section, "enabled", TRUE) ? most_uw : 0,
                    1000000,
                    least_uw,
                    most_uw,
                    .load = load_of(section),
                    .units_per_w = 1e6};
    if (section_flag(section, "intel", FALSE)) {
        limit.step = RAPL_UNIT_UW;
        limit.is_off_at_zero = TRUE;
        tree_number(most_uw, "%s/power1_rated_max", chip);
        add_number(limit, chip, "power1_max");
        return;
    }
    tree_number(least_uw, "%s/power1_cap_min", chip);
    tree_number(most_uw, "%s/power1_cap_max", chip);
    add_number(limit, chip, "power1_cap");
}

/* [nvidia-limit N]: what standins/nvml_knobs.c sets on the Nth visible board. */
void nvidia_limit_build(const Section *section)
{
    g_autofree char *board = g_strconcat("/emulator/nvml/", section->id, NULL);
    guint64 least_mw = scaled(section, "min_w", 100, 1e3),
            most_mw = scaled(section, "max_w", 400, 1e3);
    guint64 max_mhz = scaled(section, "max_mhz", 1410, 1);
    Load *load = load_of(section);
    tree_number(least_mw, "%s/min_limit", board);
    tree_number(most_mw, "%s/max_limit", board);
    tree_number(max_mhz, "%s/max_clock", board);
    add_number((Number){most_mw, 1, least_mw, most_mw, .load = load, .units_per_w = 1e3}, board,
               "limit");
    add_number((Number){0, 1, 0, max_mhz, .load = load, .full_clock = (double)max_mhz}, board,
               "locked_clock");
}
