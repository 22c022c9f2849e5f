/* The clock limit and the governor of each cpufreq policy.
 *
 * The clock is set through scaling_max_freq, which works with every driver. The driver's mode is
 * never switched, since that would reset all of its settings.
 */
#include <string.h>

#include "base/hostlist.h"
#include "meter/channel.h"
#include "meter/sensors/inventory.h"
#include "model/projection.h"
#include "node/knobs/knob.h"

#define POLICIES "/sys/devices/system/cpu/cpufreq"
#define THERMAL "/sys/class/thermal"
#define KHZ_PER_MHZ 1e3
#define INTEL_STEP_MHZ 100

extern const KnobDriver CPUFREQ_DRIVER;

static gboolean governor_read(const Knob *knob, double *value)
{
    g_autofree char *name = sysroot_read(knob->root, "%s", knob->files[0]);
    *value = name ? governor_named(name) : 0;
    return name != NULL;
}

static gboolean governor_write(const Knob *knob, double value, G_GNUC_UNUSED gboolean is_strict,
                               G_GNUC_UNUSED char *const *saved, GError **error)
{
    return knob_put_text(knob, 0, GOVERNORS[(int)value], error);
}

static const KnobDriver GOVERNOR_DRIVER = {.read = governor_read, .write = governor_write};

static gboolean is_cooling(Sysroot *root)
{
    g_auto(GStrv) devices = sysroot_list(root, THERMAL);
    for (char **device = devices; *device; device++) {
        g_autofree char *type = sysroot_read(root, THERMAL "/%s/type", *device);
        if (type && (strcmp(type, "Processor") == 0 || g_str_has_prefix(type, "cpufreq")) &&
            sysroot_read_number(root, THERMAL "/%s/cur_state", *device) > 0)
            return TRUE;
    }
    return FALSE;
}

/* scaling_max_freq shows the lowest of several limits. If the value comes from the firmware or from
 * thermal throttling, restoring it would make it permanent. In that case the hardware's maximum is
 * saved instead. */
static GStrv clock_save(const Knob *knob, GError **error)
{
    GStrv saved = knob_save_files(knob, error);
    if (!saved || knob_saved_value(knob, saved, 0) >= knob->max)
        return saved;
    g_autofree char *folder = g_path_get_dirname(knob->files[0]);
    g_autofree char *bios_limit = sysroot_read(knob->root, "%s/bios_limit", folder);
    if (g_strcmp0(bios_limit, saved[0]) == 0 || is_cooling(knob->root)) {
        g_free(saved[0]);
        saved[0] = g_strdup_printf("%.0f", knob->max * KHZ_PER_MHZ);
    }
    return saved;
}

static GArray *read_choices(Sysroot *root, const char *folder, const char *file,
                            gboolean are_governors)
{
    g_autofree char *text = sysroot_read(root, "%s/%s", folder, file);
    if (!text || !*text)
        return NULL;
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    GArray *choices = g_array_new(FALSE, FALSE, sizeof(double));
    for (char **word = words; *word; word++) {
        double choice =
            are_governors ? governor_named(*word) : g_ascii_strtod(*word, NULL) / KHZ_PER_MHZ;
        if (choice > 0)
            settings_insert(choices, choice);
    }
    return choices;
}

static void add_policy(Sysroot *root, GPtrArray *knobs, const char *name)
{
    const char *folder = channel_text(POLICIES "/%s", name);
    g_autofree char *related = sysroot_read(root, "%s/related_cpus", folder);
    g_autoptr(GArray) cpus = related ? cpulist_expand(g_strdelimit(related, " ", ',')) : NULL;
    /* A policy whose CPUs are all offline answers EBUSY. */
    int64_t max_khz = sysroot_read_number(root, "%s/cpuinfo_max_freq", folder);
    if (!cpus || max_khz <= 0)
        return;
    /* intel_pstate, in either mode, shows any limit as it was written and runs at the step below.
     */
    g_autofree char *driver = sysroot_read(root, "%s/scaling_driver", folder);
    gboolean is_intel = driver && g_str_has_prefix(driver, "intel_");

    int64_t inode = inventory_inode(root, folder);
    knobs_add(knobs, &CPUFREQ_DRIVER, root,
              (Knob){.control = CONTROL_FREQ,
                     .id = channel_text("cpufreq/%s", name),
                     .min = (double)sysroot_read_number(root, "%s/cpuinfo_min_freq", folder) /
                            KHZ_PER_MHZ,
                     .max = (double)max_khz / KHZ_PER_MHZ,
                     .step = is_intel ? INTEL_STEP_MHZ : 0,
                     .choices = read_choices(root, folder, "scaling_available_frequencies", FALSE),
                     .cpus = g_array_ref(cpus),
                     .files = {channel_text("%s/scaling_max_freq", folder),
                               channel_text("%s/scaling_min_freq", folder)},
                     .scale = KHZ_PER_MHZ,
                     .is_delayed = TRUE,
                     .inode = inode});

    /* The performance governor overwrites the energy preference, so that is restored after it. */
    const char *preference = channel_text("%s/energy_performance_preference", folder);
    g_autofree char *present = sysroot_read(root, "%s", preference);
    knobs_add(
        knobs, &GOVERNOR_DRIVER, root,
        (Knob){.control = CONTROL_GOVERNOR,
               .id = channel_text("governor/%s", name),
               .max = g_strv_length((char **)GOVERNORS) - 1,
               .choices = read_choices(root, folder, "scaling_available_governors", TRUE),
               .cpus = g_array_ref(cpus),
               .files = {channel_text("%s/scaling_governor", folder), present ? preference : NULL},
               .inode = inode});
}

static void cpufreq_discover(Sysroot *root, GPtrArray *knobs)
{
    g_auto(GStrv) names = sysroot_list(root, POLICIES);
    for (char **name = names; *name; name++) {
        if (g_str_has_prefix(*name, "policy"))
            add_policy(root, knobs, *name);
    }
}

const KnobDriver CPUFREQ_DRIVER = {
    .discover = cpufreq_discover,
    .write = knob_write_range,
    .save = clock_save,
    .restore = knob_restore_range,
};
