#include "node/knobs/clock_limits.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

#define THERMAL "/sys/class/thermal"
#define KHZ_PER_MHZ 1e3
#define MAX_STATES 64

/* There is a cooling device for each CPU, and as many knobs ask in a row. The states are kept this
 * long, for knobs that show the same limit. */
#define COOLING_VALID_NS (100 * NS_PER_MS)

/* A bit for each state above 0 that some cooling device is in. */
typedef struct {
    guint64 acpi, cpufreq;
} CoolingStates;

static CoolingStates read_cooling(Sysroot *root, double shown_mhz)
{
    static CoolingStates states;
    static int64_t until_ns;
    static double for_mhz;
    if (clock_now_ns() < until_ns && shown_mhz == for_mhz)
        return states;
    states = (CoolingStates){0};
    g_auto(GStrv) devices = sysroot_list(root, THERMAL);
    for (char **device = devices; *device; device++) {
        g_autofree char *type = sysroot_read(root, THERMAL "/%s/type", *device);
        guint64 *bits = g_strcmp0(type, "Processor") == 0 ? &states.acpi
                        : type && strstr(type, "cpufreq") ? &states.cpufreq
                                                          : NULL;
        int64_t state = bits ? sysroot_read_number(root, THERMAL "/%s/cur_state", *device) : 0;
        if (state > 0 && state < MAX_STATES)
            *bits |= G_GUINT64_CONSTANT(1) << state;
    }
    for_mhz = shown_mhz;
    until_ns = clock_now_ns() + COOLING_VALID_NS;
    return states;
}

static gboolean is_same_step(const Knob *knob, double a_mhz, double b_mhz)
{
    return fabs(knob_round(knob, a_mhz) - knob_round(knob, b_mhz)) < 1;
}

/* Each state of an ACPI processor takes 20% off the highest clock, up to three times, or 5% on some
 * Arm machines. Each state of a cpufreq cooling device is one step down the table. */
static gboolean is_cooled_to(const Knob *knob, double shown_mhz)
{
    CoolingStates states = read_cooling(knob->root, shown_mhz);
    for (guint state = 1; state < MAX_STATES; state++) {
        if (states.acpi >> state & 1 &&
            (is_same_step(knob, shown_mhz, knob->max * (100 - 20 * MIN(state, 3)) / 100) ||
             is_same_step(knob, shown_mhz, knob->max * (100 - 5.0 * state) / 100)))
            return TRUE;
        if (states.cpufreq >> state & 1 &&
            (!knob->choices ||
             (state < knob->choices->len &&
              shown_mhz >= g_array_index(knob->choices, double, knob->choices->len - 1 - state))))
            return TRUE;
    }
    return FALSE;
}

gboolean clock_is_held_down(const Knob *knob)
{
    Sysroot *root = knob->root;
    int64_t shown_khz = sysroot_read_number(root, "%s", knob->files[0]);
    double shown_mhz = (double)shown_khz / KHZ_PER_MHZ;
    if (shown_khz < 0 || shown_mhz >= knob->shown_max)
        return FALSE;
    g_autofree char *folder = g_path_get_dirname(knob->files[0]);
    int64_t percent = sysroot_read_number(root, INTEL_PSTATE "/max_perf_pct");
    return sysroot_read_number(root, "%s/bios_limit", folder) == shown_khz ||
           (percent > 0 && is_same_step(knob, shown_mhz, knob->max * (double)percent / 100)) ||
           (sysroot_read_number(root, NO_TURBO) == 1 &&
            sysroot_read_number(root, "%s/base_frequency", folder) == shown_khz) ||
           is_cooled_to(knob, shown_mhz);
}
