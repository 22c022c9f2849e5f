/* RAPL's long-term limits for packages and memory. Time windows are left alone.
 *
 * The driver checks no range and keeps only 15 bits, so that 4096 W would become 0 W.
 */
#include <string.h>

#include "meter/channel.h"
#include "node/knobs/knob.h"

#define POWERCAP "/sys/class/powercap"
#define UW_PER_W 1e6
#define LARGEST_W 4095
#define MAX_CONSTRAINTS 4

enum {
    LIMIT,
    ENABLED,
    BURST_LIMIT,
};

extern const KnobDriver POWERCAP_DRIVER;

/* Writes a limit's present value again. */
static gboolean is_file_locked(const Knob *knob, int file)
{
    g_autofree char *text = sysroot_read(knob->root, "%s", knob->files[file]);
    return text && !sysroot_write(knob->root, knob->files[file], text) && knob_errno_is_lock();
}

/* A locked zone reads as disabled, whatever its limit does. */
static gboolean powercap_is_locked(const Knob *knob)
{
    return sysroot_read_number(knob->root, "%s", knob->files[ENABLED]) == 0 &&
           is_file_locked(knob, LIMIT);
}

/* With TPMI the burst limit can be locked alone. The long-term limit then still holds the mean. */
static gboolean put_burst(const Knob *knob, double value, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if ((double)sysroot_read_number(knob->root, "%s", knob->files[BURST_LIMIT]) ==
            value * UW_PER_W ||
        knob_put(knob, BURST_LIMIT, value, &failure) || is_file_locked(knob, BURST_LIMIT))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

static gboolean powercap_write(const Knob *knob, double value, gboolean is_strict,
                               char *const *saved, GError **error)
{
    if (!knob_put(knob, LIMIT, value, error))
        return FALSE;
    /* Enabling a zone also enables its burst limit, which is 0 W if the firmware never set it. */
    double burst_w = saved[BURST_LIMIT] ? knob_saved_value(knob, saved, BURST_LIMIT) : -1;
    double wanted_w = burst_w == 0 ? value : is_strict ? MIN(value, burst_w) : burst_w;
    if (burst_w >= 0 && !put_burst(knob, wanted_w, error))
        return FALSE;
    return sysroot_read_number(knob->root, "%s", knob->files[ENABLED]) != 0 ||
           knob_put_text(knob, ENABLED, "1", error);
}

/* A limit that is switched off, or was never set, is no limit. */
static gboolean powercap_read(const Knob *knob, double *value)
{
    int64_t limit_uw = sysroot_read_number(knob->root, "%s", knob->files[LIMIT]);
    gboolean is_on =
        limit_uw > 0 && sysroot_read_number(knob->root, "%s", knob->files[ENABLED]) != 0;
    *value = is_on ? (double)limit_uw / UW_PER_W : knob->max;
    return limit_uw >= 0;
}

static const char *find_constraint(Sysroot *root, const char *zone, const char *wanted)
{
    for (int i = 0; i < MAX_CONSTRAINTS; i++) {
        g_autofree char *name = sysroot_read(root, POWERCAP "/%s/constraint_%d_name", zone, i);
        if (g_strcmp0(name, wanted) == 0)
            return channel_text(POWERCAP "/%s/constraint_%d", zone, i);
    }
    return NULL;
}

static void add_zone(Sysroot *root, GPtrArray *knobs, const char *zone, Control control,
                     const char *part)
{
    const char *constraint = find_constraint(root, zone, "long_term");
    const char *burst = find_constraint(root, zone, "short_term");
    if (!constraint)
        return;
    double rated_w = (double)sysroot_read_number(root, "%s_max_power_uw", constraint) / UW_PER_W;
    double limit_w = (double)sysroot_read_number(root, "%s_power_limit_uw", constraint) / UW_PER_W;
    double least_w = (double)sysroot_read_number(root, "%s_min_power_uw", constraint) / UW_PER_W;
    double max_w = rated_w > 0 ? MAX(rated_w, limit_w) : LARGEST_W;
    knobs_add(
        knobs, &POWERCAP_DRIVER, root,
        (Knob){.control = control,
               .id = channel_text("rapl/%s", part),
               /* A device with no rated power cannot take part in a node's budget. */
               .part = rated_w > 0 ? part : NULL,
               .min = MAX(least_w, 1),
               .max = MIN(max_w, LARGEST_W),
               .step = 0.125,
               /* Very low caps are not met, and wreck the speed of memory. */
               .floor =
                   least_w > 0 ? least_w : rated_w * (control == CONTROL_DRAM_CAP ? 0.4 : 0.25),
               .files = {[LIMIT] = channel_text("%s_power_limit_uw", constraint),
                         [ENABLED] = channel_text(POWERCAP "/%s/enabled", zone),
                         [BURST_LIMIT] = burst ? channel_text("%s_power_limit_uw", burst) : NULL},
               .scale = UW_PER_W});
}

static void powercap_discover(Sysroot *root, GPtrArray *knobs)
{
    g_auto(GStrv) zones = sysroot_list(root, POWERCAP);
    for (char **zone = zones; *zone; zone++) {
        if (!g_str_has_prefix(*zone, "intel-rapl:"))
            continue;
        int parent_length =
            (int)(strlen("intel-rapl:") + strcspn(*zone + strlen("intel-rapl:"), ":"));
        g_autofree char *name = sysroot_read(root, POWERCAP "/%s/name", *zone);
        g_autofree char *package = sysroot_read(root, POWERCAP "/%.*s/name", parent_length, *zone);
        if (!name || !package || !g_str_has_prefix(package, "package-"))
            continue;
        g_auto(GStrv) numbers = g_strsplit(package + strlen("package-"), "-die-", 2);
        g_autofree char *place = g_strjoinv("/die", numbers);
        if (strcmp(name, package) == 0)
            add_zone(root, knobs, *zone, CONTROL_CPU_CAP, channel_text("cpu/%s", place));
        else if (strcmp(name, "dram") == 0)
            add_zone(root, knobs, *zone, CONTROL_DRAM_CAP, channel_text("dram/%s", place));
    }
}

const KnobDriver POWERCAP_DRIVER = {
    .discover = powercap_discover,
    .read = powercap_read,
    .write = powercap_write,
    .is_locked = powercap_is_locked,
};
