/* The clock limit and the governor of each cpufreq policy.
 *
 * The clock is set through scaling_max_freq, which works with every driver. The driver's mode is
 * never switched, since that would reset all of its settings.
 */
#include "base/hostlist.h"
#include "meter/channel.h"
#include "meter/sensors/inventory.h"
#include "model/projection.h"
#include "node/knobs/clock_limits.h"

#define POLICIES "/sys/devices/system/cpu/cpufreq"
#define NO_LIMIT_KHZ "2147483647" /* what a policy starts with */
#define KHZ_PER_MHZ 1e3
#define INTEL_STEP_MHZ 100

enum {
    UPPER,
    LOWER,
    BOOST,
};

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

static gboolean clock_read(const Knob *knob, double *value)
{
    *value = (double)sysroot_read_number(knob->root, "%s", knob->files[UPPER]) / KHZ_PER_MHZ;
    if (knob->base > 0 && *value >= knob->shown_max)
        *value =
            knob->files[BOOST] && sysroot_read_number(knob->root, "%s", knob->files[BOOST]) == 0
                ? knob->base
                : knob->max;
    return *value >= 0;
}

/* Boost that was off before is never switched on. */
static gboolean put_boost(const Knob *knob, char *const *saved, gboolean is_on, GError **error)
{
    return !knob->files[BOOST] || (is_on && (!saved[LOWER] || g_strcmp0(saved[BOOST], "1") != 0)) ||
           sysroot_read_number(knob->root, "%s", knob->files[BOOST]) == is_on ||
           knob_put_text(knob, BOOST, is_on ? "1" : "0", error);
}

/* Older kernels refuse a lower limit above the upper one, even for a moment. To be safe from any
 * present values, this sets the lower limit to its minimum, writes the upper limit, and then raises
 * the lower one again. */
static gboolean put_range(const Knob *knob, double value, char *const *saved, GError **error)
{
    double lower = knob_saved_value(knob, saved, LOWER);
    if (lower <= knob->min)
        return knob_put(knob, UPPER, value, error);
    return knob_put(knob, LOWER, knob->min, error) && knob_put(knob, UPPER, value, error) &&
           knob_put(knob, LOWER, MIN(value, lower), error);
}

/* Only the table's top step boosts, so the switch does not matter below it. */
static gboolean clock_write(const Knob *knob, double value, G_GNUC_UNUSED gboolean is_strict,
                            char *const *saved, GError **error)
{
    gboolean is_at_top = knob->base > 0 && value >= knob->shown_max;
    return put_range(knob, is_at_top ? knob->shown_max : value, saved, error) &&
           (!is_at_top || put_boost(knob, saved, value > knob->base, error));
}

/* While boost is off, the kernel may show the base clock as the hardware's highest. To write that
 * back would keep the cores from boosting once it is on again. */
static gboolean clock_restore(const Knob *knob, char *const *saved, GError **error)
{
    gboolean is_unlimited = !knob->choices && knob_saved_value(knob, saved, UPPER) >= knob->max &&
                            (sysroot_read_number(knob->root, POLICIES "/boost") == 0 ||
                             sysroot_read_number(knob->root, NO_TURBO) == 1);
    return knob_put_text(knob, UPPER, is_unlimited ? NO_LIMIT_KHZ : saved[UPPER], error) &&
           (!saved[LOWER] || knob_saved_value(knob, saved, LOWER) <= knob->min ||
            knob_put_text(knob, LOWER, saved[LOWER], error)) &&
           put_boost(knob, saved, TRUE, error);
}

/* Adds to `choices`, or to a new array if that is NULL and the file lists any. */
static GArray *read_choices(Sysroot *root, const char *folder, const char *file,
                            gboolean are_governors, GArray *choices)
{
    g_autofree char *text = sysroot_read(root, "%s/%s", folder, file);
    g_auto(GStrv) words = g_strsplit(text ? text : "", " ", -1);
    for (char **word = words; *word; word++) {
        double choice =
            are_governors ? governor_named(*word) : g_ascii_strtod(*word, NULL) / KHZ_PER_MHZ;
        if (choice > 0 && !choices)
            choices = g_array_new(FALSE, FALSE, sizeof(double));
        if (choice > 0)
            settings_insert(choices, choice);
    }
    return choices;
}

/* Under acpi-cpufreq the table's top step includes boost. Intel's firmware lists that step 1 MHz
 * above the base clock. AMD's lists the base clock alone, and a switch decides whether it boosts.
 * Either way boost becomes a step of its own: cpuinfo_max_freq where the kernel knows the boost
 * clock, and else 1 MHz above the base. */
static void add_boost_step(Sysroot *root, const char *folder, Knob *clock)
{
    GArray *choices = clock->choices;
    const char *own = channel_text("%s/boost", folder);
    gboolean has_own = sysroot_read_number(root, "%s", own) >= 0;
    gboolean has_switch = has_own || sysroot_read_number(root, POLICIES "/boost") >= 0;
    gboolean is_listed = choices->len > 1 &&
                         g_array_index(choices, double, choices->len - 2) == clock->shown_max - 1;
    if (!has_switch && !is_listed)
        return;
    if (is_listed)
        g_array_set_size(choices, choices->len - 1);
    clock->base = g_array_index(choices, double, choices->len - 1);
    clock->max = MAX(clock->max, clock->base + 1);
    clock->shares_boost = !is_listed && !has_own;
    clock->files[BOOST] = has_own ? own : has_switch ? POLICIES "/boost" : NULL;
    settings_insert(choices, clock->max);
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
    g_autofree char *driver = sysroot_read(root, "%s/scaling_driver", folder);
    int64_t inode = inventory_inode(root, folder);
    GArray *table = read_choices(root, folder, "scaling_available_frequencies", FALSE, NULL);
    table = read_choices(root, folder, "scaling_boost_frequencies", FALSE, table);
    double max = (double)max_khz / KHZ_PER_MHZ;
    Knob clock = {
        .control = CONTROL_FREQ,
        .id = channel_text("cpufreq/%s", name),
        .min = (double)sysroot_read_number(root, "%s/cpuinfo_min_freq", folder) / KHZ_PER_MHZ,
        .max = max,
        /* intel_pstate, in either mode, shows any limit as written and runs at the step below. */
        .step = driver && g_str_has_prefix(driver, "intel_") ? INTEL_STEP_MHZ : 0,
        .choices = table,
        .cpus = g_array_ref(cpus),
        .shown_max = table ? MIN(max, g_array_index(table, double, table->len - 1)) : max,
        .files = {[UPPER] = channel_text("%s/scaling_max_freq", folder),
                  [LOWER] = channel_text("%s/scaling_min_freq", folder)},
        .scale = KHZ_PER_MHZ,
        .is_delayed = TRUE,
        .inode = inode};
    if (table && (max > clock.shown_max || g_strcmp0(driver, "acpi-cpufreq") == 0))
        add_boost_step(root, folder, &clock);
    knobs_add(knobs, &CPUFREQ_DRIVER, root, clock);

    /* The performance governor overwrites the energy preference, so that is restored after it. */
    const char *preference = channel_text("%s/energy_performance_preference", folder);
    g_autofree char *present = sysroot_read(root, "%s", preference);
    knobs_add(
        knobs, &GOVERNOR_DRIVER, root,
        (Knob){.control = CONTROL_GOVERNOR,
               .id = channel_text("governor/%s", name),
               .max = g_strv_length((char **)GOVERNORS) - 1,
               .choices = read_choices(root, folder, "scaling_available_governors", TRUE, NULL),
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
    .read = clock_read,
    .write = clock_write,
    .restore = clock_restore,
    .is_masked = clock_is_held_down,
};
