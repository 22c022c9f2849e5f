/* Power and energy channels of the hwmon class.
 *
 * hwmon does not say what a channel covers, so that comes from its driver's name and its label.
 * A channel that no rule knows is shown, and not counted.
 */
#include <stdlib.h>
#include <string.h>

#include "sense/files.h"

#define HWMON "/sys/class/hwmon"

typedef struct {
    const char *driver; /* patterns for g_pattern_match_simple */
    const char *label;
    const char *part;     /* followed by the socket in the label, else by the chip's number */
    const char *fragment; /* the piece of that part that it covers, if not all of it */
    int refresh_ms;
    gboolean includes_dram;
} Rule;

static const Rule RULES[] = {
    /* Grace has an ACPI meter for each rail. */
    {"power_meter", "Module Power*", "module", NULL, 50},
    {"power_meter", "Total Module Power*", "module", NULL, 50},
    {"power_meter", "Grace Power*", "cpu", NULL, 50, TRUE},
    {"power_meter", "Total Power*socket*", "cpu", NULL, 50, TRUE},
    {"power_meter", "*CPU*ocket*", "cpu", "cores", 50},
    {"power_meter", "*SysIO*", "cpu", "io", 50},
    {"power_meter", "*ocket ?", "other", "rail", 50},
    {"power_meter", "*", "node", NULL, 100},

    {"amd_energy", "Esocket*", "cpu", NULL, 1},
    {"zenergy", "Esocket*", "cpu", NULL, 1},
    {"amd_hsmp_hwmon", "*", "cpu", NULL, 20},
    {"fam15h_power", "*", "cpu", NULL, 20},
    {"apm_xgene", "CPU power", "cpu", NULL, 100},

    {"amdgpu", "*", "gpu", NULL, 100},
    {"i915", "*", "gpu", NULL, 20},
    {"xe", "pkg", "gpu", "package", 20},
    {"xe", "*", "gpu", NULL, 20},

    {"*", "*", "other", "unknown", 100},
};

typedef struct {
    const char *folder;
    const char *driver;
    int number; /* among the chips of its driver */
} Chip;

static const Rule *find_rule(const char *driver, const char *label)
{
    const Rule *rule = RULES;
    while (!g_pattern_match_simple(rule->driver, driver) ||
           !g_pattern_match_simple(rule->label, label))
        rule++;
    return rule;
}

static const char *part_of(const Rule *rule, const Chip *chip, const char *sensor,
                           const char *label)
{
    if (strcmp(rule->part, "node") == 0)
        return "node";
    if (strcmp(rule->part, "other") == 0)
        return channel_text("other/%s%d/%s", chip->driver, chip->number, sensor);

    const char *socket = strcasestr(label, "socket");
    const char *part = strcmp(rule->part, "gpu") == 0
                           ? channel_text("gpu/%s%d", chip->driver, chip->number)
                           : channel_text("%s/%d", rule->part,
                                          socket ? (int)strtol(socket + strlen("socket"), NULL, 10)
                                                 : chip->number);
    return rule->fragment ? channel_text("%s/%s", part, rule->fragment) : part;
}

/* `file` is powerN_input, powerN_average or energyN_input. */
static void add_sensor(Discovery *discovery, HeldFiles *files, const Chip *chip, const char *file)
{
    Sysroot *root = discovery->root;
    g_autofree char *sensor = g_strndup(file, strcspn(file, "_"));
    g_autofree char *label = sysroot_read(root, "%s/%s_label", chip->folder, sensor);
    if (!label)
        label = sysroot_read(root, "%s/%s_oem_info", chip->folder, sensor);
    if (label && g_str_has_prefix(label, "Ecore"))
        return;

    const Rule *rule = find_rule(chip->driver, label ? label : "");
    int64_t window_ms = g_str_has_suffix(file, "_average")
                            ? sysroot_read_number(root, "%s/%s_interval", chip->folder, file)
                            : 0;
    Channel channel = {
        .name = channel_text("%s%d/%s", chip->driver, chip->number, sensor),
        .part = part_of(rule, chip, sensor, label ? label : ""),
        .label = label && *label ? g_intern_string(label) : NULL,
        .kind = g_str_has_prefix(file, "energy") ? CHANNEL_COUNTER : CHANNEL_POWER,
        .is_fragment = rule->fragment != NULL,
        .includes_dram = rule->includes_dram,
        .refresh_ns = rule->refresh_ms * NS_PER_MS,
        .period_ns = MAX(rule->refresh_ms, 20) * NS_PER_MS,
        .unit_uj = 1,
    };

    /* On an APU, which alone has a northbridge voltage, the GPU's figure is the whole socket's. */
    if (strcmp(chip->driver, "amdgpu") == 0) {
        g_autofree char *rail = sysroot_read(root, "%s/in1_label", chip->folder);
        if (g_strcmp0(rail, "vddnb") == 0)
            channel.part = "cpu/0";
    }
    g_autofree char *path = g_strdup_printf("%s/%s", chip->folder, file);
    held_files_add(files, discovery, channel, path, MAX(window_ms, 0) * NS_PER_MS);
}

/* Counters come first, since they are better than power, and an average is better than samples. */
static gboolean add_sensors(Discovery *discovery, HeldFiles *files, const Chip *chip)
{
    g_auto(GStrv) names = sysroot_list(discovery->root, "%s", chip->folder);
    gboolean has_any = FALSE;
    for (char **name = names; *name; name++) {
        gboolean is_wanted = g_pattern_match_simple("energy*_input", *name) ||
                             g_pattern_match_simple("power*_average", *name);
        if (g_pattern_match_simple("power*_input", *name)) {
            g_autofree char *average =
                g_strdup_printf("%.*s_average", (int)strcspn(*name, "_"), *name);
            is_wanted = !g_strv_contains((const char *const *)names, average);
        }
        if (is_wanted)
            add_sensor(discovery, files, chip, *name);
        has_any |= is_wanted;
    }
    return has_any;
}

static gboolean hwmon_is_present(const Discovery *discovery)
{
    g_auto(GStrv) chips = sysroot_list(discovery->root, HWMON);
    return chips[0] != NULL;
}

static gpointer hwmon_open(Discovery *discovery)
{
    HeldFiles *files = held_files_new();
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    g_auto(GStrv) entries = sysroot_list(discovery->root, HWMON);
    for (char **entry = entries; *entry; entry++) {
        /* Drivers that register in the old way, the ACPI meter among them, use the parent. */
        g_autofree char *own = g_strdup_printf(HWMON "/%s", *entry);
        g_autofree char *parent = g_strdup_printf("%s/device", own);
        g_autofree char *name = sysroot_read(discovery->root, "%s/name", own);
        if (!name && !(name = sysroot_read(discovery->root, "%s/name", parent)))
            continue;

        Chip chip = {own, g_intern_string(name),
                     GPOINTER_TO_INT(g_hash_table_lookup(counts, name))};
        g_hash_table_insert(counts, (gpointer)chip.driver, GINT_TO_POINTER(chip.number + 1));
        if (!add_sensors(discovery, files, &chip)) {
            chip.folder = parent;
            add_sensors(discovery, files, &chip);
        }
    }
    return files;
}

/* Reading an ACPI meter calls into firmware, and often on to the BMC. */
const Source HWMON_SOURCE = {
    .name = "hwmon",
    .blocks = TRUE,
    .is_present = hwmon_is_present,
    .open = hwmon_open,
    .read = held_files_read,
    .close = held_files_close,
};
