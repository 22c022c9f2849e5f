/* Power and energy channels of the hwmon class.
 *
 * hwmon does not say what a channel covers, so that is inferred from the driver's name and the
 * label. A channel that matches no rule and has no clear label is listed but not counted.
 */
#include <stdlib.h>
#include <string.h>

#include "meter/sensors/files.h"
#include "meter/sensors/hwmon_chips.h"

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
    {"amd_energy", "Ecore*", "core", NULL, 1},
    {"zenergy", "Ecore*", "core", NULL, 1},
    {"amd_hsmp_hwmon", "*", "cpu", NULL, 20},
    {"fam15h_power", "*", "cpu", NULL, 20},
    {"apm_xgene", "CPU power", "cpu", NULL, 100},

    {"amdgpu", "*", "gpu", NULL, 100},
    {"i915", "*", "gpu", NULL, 20},
    {"i915_gt*", "*", "gpu", "tile", 20},
    {"xe", "pkg", "gpu", "package", 20},
    {"xe", "*", "gpu", NULL, 20},

    {"*", "*", "other", "unknown", 100},
};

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
        return channel_text("other/%s-%d/%s", chip->driver, chip->number, sensor);

    const char *socket = strcasestr(label, "socket");
    int number = socket ? (int)strtol(socket + strlen("socket"), NULL, 10) : chip->number;
    const char *part = strcmp(rule->part, "gpu") != 0 ? channel_text("%s/%d", rule->part, number)
                       : chip->gpu                    ? chip->gpu->part
                                   : channel_text("gpu/%s-%d", chip->driver, chip->number);
    if (g_strcmp0(rule->fragment, "tile") == 0)
        return channel_text("%s/%s", part, chip->driver + strlen("i915_"));
    return rule->fragment ? channel_text("%s/%s", part, rule->fragment) : part;
}

/* The part that a label such as "Total Power" or "CPU1_POWER" clearly names, else NULL. */
static const char *part_in_label(const char *label)
{
    static const char *const words[][2] = {
        {"total", "node"}, {"system", "node"}, {"totalsystem", "node"}, {"node", "node"},
        {"vddin", "node"}, {"cpu", "cpu"},     {"processor", "cpu"},    {"package", "cpu"},
        {"dram", "dram"},  {"memory", "dram"}, {"gpu", "gpu"},
    };
    g_autoptr(GString) plain = g_string_new(NULL);
    for (const char *at = label; *at; at++) {
        if (g_ascii_strncasecmp(at, "power", strlen("power")) == 0)
            at += strlen("power") - 1;
        else if (g_ascii_strncasecmp(at, "energy", strlen("energy")) == 0)
            at += strlen("energy") - 1;
        else if (g_ascii_isalnum(*at))
            g_string_append_c(plain, g_ascii_tolower(*at));
    }
    size_t length = strcspn(plain->str, G_CSET_DIGITS);
    const char *number = plain->str + length;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (strlen(words[i][0]) != length || strncmp(plain->str, words[i][0], length) != 0 ||
            number[strspn(number, G_CSET_DIGITS)] != '\0')
            continue;
        if (!*number)
            return words[i][1];
        return g_str_equal(words[i][1], "node") ? NULL : channel_text("%s/%s", words[i][1], number);
    }
    return NULL;
}

/* Labels may count from 0 or from 1, so a label is used only if no earlier source measures that
 * component. A PCI card's label is never used: its "total" covers only the card. */
static void place_by_label(const Discovery *discovery, const Chip *chip, Channel *channel)
{
    const char *part = channel->label && !chip->is_card ? part_in_label(channel->label) : NULL;
    g_autofree char *component = part ? g_strndup(part, strcspn(part, "/")) : NULL;
    if (!part || channels_have_sensor(discovery->earlier, component) ||
        (g_str_equal(component, "gpu") && discovery->gpus->len > 0))
        return;
    channel->part = part;
    channel->is_fragment = FALSE;
}

/* amd_energy numbers its cores as the CPUs that are their first threads. */
static void add_core(Discovery *discovery, HeldFiles *files, const char *label, const char *path)
{
    if (discovery->wants_cores) {
        int cpu = (int)strtol(label + strlen("Ecore"), NULL, 10);
        Channel channel = core_channel(discovery->root, cpu);
        channel.unit_uj = 1;
        held_files_add(files, discovery, channel, path, 0);
    }
}

/* Alchemist and Max cards have only the package's counter, which then stands for the card. */
static const Rule *rule_for(Sysroot *root, const Chip *chip, const char *label)
{
    g_auto(GStrv) names =
        g_str_equal(chip->driver, "xe") ? sysroot_list(root, "%s", chip->folder) : NULL;
    gboolean is_alone = names && !g_strv_contains((const char *const *)names, "energy1_input");
    return find_rule(chip->driver, is_alone ? "card" : label);
}

/* `file` is powerN_input, powerN_average, energyN_input, or inN_input for a rail. */
static void add_sensor(Discovery *discovery, HeldFiles *files, const Chip *chip, const char *file)
{
    Sysroot *root = discovery->root;
    g_autofree char *sensor = g_strndup(file, strcspn(file, "_"));
    g_autofree char *label = sysroot_read(root, "%s/%s_label", chip->folder, sensor);
    if (!label && !(label = sysroot_read(root, "%s/%s_oem_info", chip->folder, sensor)))
        label = g_strdup("");
    g_autofree char *path = g_strdup_printf("%s/%s", chip->folder, file);
    const Rule *rule = rule_for(root, chip, label);
    if (strcmp(rule->part, "core") == 0) {
        add_core(discovery, files, label, path);
        return;
    }

    int64_t window_ms = g_str_has_suffix(file, "_average")
                            ? sysroot_read_number(root, "%s/%s_interval", chip->folder, file)
                            : 0;
    Channel channel = {
        .name = channel_text("%s-%d/%s", chip->driver, chip->number, sensor),
        .part = part_of(rule, chip, sensor, label),
        .label = *label ? g_intern_string(label) : NULL,
        .kind = g_str_has_prefix(file, "energy") ? CHANNEL_COUNTER : CHANNEL_POWER,
        .is_fragment = rule->fragment != NULL,
        .includes_dram = rule->includes_dram,
        .refresh_ns = rule->refresh_ms * NS_PER_MS,
        .period_ns = MAX(rule->refresh_ms, 20) * NS_PER_MS,
        .unit_uj = 1,
    };

    if (strcmp(rule->driver, "*") == 0)
        place_by_label(discovery, chip, &channel);
    if (g_str_has_prefix(file, "in")) {
        g_autofree char *current = g_strdup_printf("%s/curr%s", chip->folder, file + strlen("in"));
        held_files_add_rail(files, discovery, channel, path, current);
    } else if (g_str_equal(chip->driver, "amdgpu") && channel.kind == CHANNEL_POWER &&
               part_within(channel.part, "gpu")) {
        held_files_add_gpu(files, discovery, channel, path, chip->device);
    } else {
        held_files_add(files, discovery, channel, path, MAX(window_ms, 0) * NS_PER_MS);
    }
}

/* An INA3221 gives the voltage and the current of up to three rails, and no power. */
static gboolean is_rail(const Chip *chip, const char *file, char *const *names)
{
    if (!g_str_equal(chip->driver, "ina3221") || !g_pattern_match_simple("in?_input", file) ||
        file[strlen("in")] > '3')
        return FALSE;
    g_autofree char *current = g_strconcat("curr", file + strlen("in"), NULL);
    return g_strv_contains((const char *const *)names, current);
}

/* Counters come first, since they are better than power, and an average is better than samples.
 * Some GPUs have the file for an average, and give none. */
static gboolean add_sensors(Discovery *discovery, HeldFiles *files, const Chip *chip)
{
    g_auto(GStrv) names = sysroot_list(discovery->root, "%s", chip->folder);
    gboolean has_any = FALSE;
    for (char **name = names; *name; name++) {
        gboolean is_wanted = g_pattern_match_simple("energy*_input", *name) ||
                             g_pattern_match_simple("power*_average", *name) ||
                             is_rail(chip, *name, names);
        if (g_pattern_match_simple("power*_input", *name)) {
            g_autofree char *average =
                g_strdup_printf("%.*s_average", (int)strcspn(*name, "_"), *name);
            is_wanted = !g_strv_contains((const char *const *)names, average) || chip->gpu;
        }
        if (is_wanted)
            add_sensor(discovery, files, chip, *name);
        has_any |= is_wanted;
    }
    return has_any;
}

/* AMD's driver gives the highest limit, and Intel's the rating. */
static void note_gpu_limit(Discovery *discovery, const Chip *chip)
{
    Gpu *gpu = gpus_of_part(discovery->gpus, chip->gpu->part);
    int64_t limit_uw = sysroot_read_number(discovery->root, "%s/power1_%s", chip->folder,
                                           chip->gpu->vendor == GPU_AMD ? "cap_max" : "rated_max");
    if (gpu && limit_uw > 0)
        g_atomic_int_set(&gpu->most_limit_w, (int)MIN(limit_uw / 1000000, G_MAXINT));
}

static gboolean hwmon_is_present(const Discovery *discovery)
{
    return hwmon_has_chips(discovery->root);
}

static gpointer hwmon_open(Discovery *discovery)
{
    HeldFiles *files = held_files_new();
    g_autoptr(GArray) chips = hwmon_chips(discovery->root, discovery->gpus);
    for (guint i = 0; i < chips->len; i++) {
        Chip *chip = &g_array_index(chips, Chip, i);
        if (chip->gpu && !discovery->is_predicting && !g_str_has_prefix(chip->driver, "i915_gt"))
            note_gpu_limit(discovery, chip);
        if (!add_sensors(discovery, files, chip)) {
            chip->folder = chip->device; /* as for the ACPI meter */
            add_sensors(discovery, files, chip);
        }
    }
    return files;
}

static void hwmon_predict(Discovery *discovery)
{
    held_files_close(hwmon_open(discovery));
}

/* Reading an ACPI meter calls into firmware, and often on to the BMC. */
const Source HWMON_SOURCE = {
    .name = "hwmon",
    .blocks = TRUE,
    .is_present = hwmon_is_present,
    .open = hwmon_open,
    .predict = hwmon_predict,
    .read = held_files_read,
    .close = held_files_close,
};
