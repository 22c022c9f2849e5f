/* What a laptop's batteries give, which is all that it draws while it is not plugged in. */
#include <math.h>

#include "meter/sensors/source.h"

#define SUPPLIES "/sys/class/power_supply"

/* The ACPI driver keeps a value for this long. */
#define REFRESH_NS NS_PER_S

typedef struct {
    Sysroot *root;
    GPtrArray *batteries, *chargers; /* their folders */
} Supplies;

static gboolean says(Sysroot *root, const char *folder, const char *file, const char *wanted)
{
    g_autofree char *text = sysroot_read(root, "%s/%s", folder, file);
    return g_strcmp0(text, wanted) == 0;
}

/* In watts, amperes or volts. Drivers disagree on the sign. NAN if there is no such file. */
static double magnitude(Sysroot *root, const char *folder, const char *file)
{
    g_autofree char *text = sysroot_read(root, "%s/%s", folder, file);
    return text && *text ? fabs(g_ascii_strtod(text, NULL)) / 1e6 : NAN;
}

/* A mouse's battery has the scope "Device". */
static Supplies *find_supplies(Sysroot *root)
{
    Supplies *supplies = g_new(Supplies, 1);
    *supplies = (Supplies){root, g_ptr_array_new(), g_ptr_array_new()};
    g_auto(GStrv) names = sysroot_list(root, SUPPLIES);
    for (char **name = names; *name; name++) {
        const char *folder = channel_text(SUPPLIES "/%s", *name);
        if (!says(root, folder, "scope", "Device"))
            g_ptr_array_add(says(root, folder, "type", "Battery") ? supplies->batteries
                                                                  : supplies->chargers,
                            (gpointer)folder);
    }
    return supplies;
}

/* A weak charger and a battery can share the load, and the battery's figure is then too low. */
static gboolean battery_read(gpointer state, G_GNUC_UNUSED guint index, Reading *reading)
{
    const Supplies *supplies = state;
    Sysroot *root = supplies->root;
    for (guint i = 0; i < supplies->chargers->len; i++) {
        if (says(root, supplies->chargers->pdata[i], "online", "1"))
            return FALSE;
    }
    for (guint i = 0; i < supplies->batteries->len; i++) {
        const char *folder = supplies->batteries->pdata[i];
        if (!says(root, folder, "status", "Discharging"))
            continue;
        double power_w = magnitude(root, folder, "power_now");
        if (isnan(power_w))
            power_w =
                magnitude(root, folder, "current_now") * magnitude(root, folder, "voltage_now");
        reading->power_w += power_w;
    }
    reading->window_ns = REFRESH_NS;
    return reading->power_w > 0;
}

static gboolean battery_is_present(const Discovery *discovery)
{
    g_auto(GStrv) names = sysroot_list(discovery->root, SUPPLIES);
    return names[0] != NULL;
}

static gpointer battery_open(Discovery *discovery)
{
    Supplies *supplies = find_supplies(discovery->root);
    if (supplies->batteries->len > 0)
        discovery_add(
            discovery,
            (Channel){.name = "battery",
                      .part = "node",
                      .denied = battery_read(supplies, 0, &(Reading){0}) ? NULL : "not discharging",
                      .kind = CHANNEL_POWER,
                      .refresh_ns = REFRESH_NS,
                      .period_ns = REFRESH_NS / 2,
                      .max_w = 1000});
    return supplies;
}

static void battery_close(gpointer state)
{
    Supplies *supplies = state;
    g_ptr_array_unref(supplies->batteries);
    g_ptr_array_unref(supplies->chargers);
    g_free(supplies);
}

const Source BATTERY_SOURCE = {
    .name = "battery",
    .blocks = TRUE,
    .is_present = battery_is_present,
    .open = battery_open,
    .read = battery_read,
    .close = battery_close,
};
