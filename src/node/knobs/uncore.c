/* The upper limit of Intel's uncore clock. The driver checks no range, so we must. */
#include "meter/channel.h"
#include "node/knobs/knob.h"

#define UNCORE "/sys/devices/system/cpu/intel_uncore_frequency"
#define KHZ_PER_MHZ 1e3

extern const KnobDriver UNCORE_DRIVER;

static void uncore_discover(Sysroot *root, GPtrArray *knobs)
{
    g_auto(GStrv) names = sysroot_list(root, UNCORE);
    guint n = g_strv_length(names);
    /* Prefer the files of single uncore clusters. A package's files write to all of its clusters,
     * whose original values may differ. */
    const char *prefix = n > 0 && g_str_has_prefix(names[n - 1], "uncore") ? "uncore" : "package";
    for (char **name = names; *name; name++) {
        int64_t min_khz = sysroot_read_number(root, UNCORE "/%s/initial_min_freq_khz", *name);
        int64_t max_khz = sysroot_read_number(root, UNCORE "/%s/initial_max_freq_khz", *name);
        if (g_str_has_prefix(*name, prefix) && min_khz > 0 && max_khz > 0)
            knobs_add(knobs, &UNCORE_DRIVER, root,
                      (Knob){.control = CONTROL_UNCORE_FREQ,
                             .id = channel_text("uncore/%s", *name),
                             .min = (double)min_khz / KHZ_PER_MHZ,
                             .max = (double)max_khz / KHZ_PER_MHZ,
                             .step = 100,
                             .files = {channel_text(UNCORE "/%s/max_freq_khz", *name),
                                       channel_text(UNCORE "/%s/min_freq_khz", *name)},
                             .scale = KHZ_PER_MHZ});
    }
}

const KnobDriver UNCORE_DRIVER = {
    .discover = uncore_discover,
    .write = knob_write_range,
};
