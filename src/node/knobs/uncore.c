/* The upper limit of Intel's uncore clock. The driver checks no range, so we must. */
#include "meter/channel.h"
#include "node/knobs/knob.h"

#define UNCORE "/sys/devices/system/cpu/intel_uncore_frequency"
#define KHZ_PER_MHZ 1e3

extern const KnobDriver UNCORE_DRIVER;

/* The lower limit is touched only to keep it from exceeding the upper one. With TPMI, a cluster
 * refuses a lower limit below one that was written to its package. */
static gboolean uncore_write(const Knob *knob, double value, G_GNUC_UNUSED gboolean is_strict,
                             char *const *saved, GError **error)
{
    double lower = MIN(value, knob_saved_value(knob, saved, 1));
    double present = (double)sysroot_read_number(knob->root, "%s", knob->files[1]) / KHZ_PER_MHZ;
    return (lower >= present || knob_put(knob, 1, lower, error)) &&
           knob_put(knob, 0, value, error) && (lower <= present || knob_put(knob, 1, lower, error));
}

static void uncore_discover(Sysroot *root, GPtrArray *knobs)
{
    g_auto(GStrv) names = sysroot_list(root, UNCORE);
    guint n = g_strv_length(names);
    /* Prefer the files of single uncore clusters. A package's files write to all of its clusters,
     * whose original values may differ. */
    const char *prefix = n > 0 && g_str_has_prefix(names[n - 1], "uncore") ? "uncore" : "package";
    for (char **name = names; *name; name++) {
        /* The initial values are only what the limits were when the driver was loaded. */
        int64_t min_khz = sysroot_read_number(root, UNCORE "/%s/initial_min_freq_khz", *name);
        int64_t max_khz = sysroot_read_number(root, UNCORE "/%s/initial_max_freq_khz", *name);
        int64_t present_khz = sysroot_read_number(root, UNCORE "/%s/max_freq_khz", *name);
        if (g_str_has_prefix(*name, prefix) && min_khz > 0 && max_khz > 0)
            knobs_add(knobs, &UNCORE_DRIVER, root,
                      (Knob){.control = CONTROL_UNCORE_FREQ,
                             .id = channel_text("uncore/%s", *name),
                             .min = (double)min_khz / KHZ_PER_MHZ,
                             .max = (double)MAX(max_khz, present_khz) / KHZ_PER_MHZ,
                             .step = 100,
                             .files = {channel_text(UNCORE "/%s/max_freq_khz", *name),
                                       channel_text(UNCORE "/%s/min_freq_khz", *name)},
                             .scale = KHZ_PER_MHZ});
    }
}

const KnobDriver UNCORE_DRIVER = {
    .discover = uncore_discover,
    .write = uncore_write,
};
