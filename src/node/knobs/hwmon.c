/* Power caps in the hwmon class: AMD's and Intel's GPUs, and EPYC sockets on newer kernels. */
#include "meter/channel.h"
#include "meter/sensors/hwmon_chips.h"
#include "node/knobs/knob.h"

#define UW_PER_W 1e6

/* Of a driver's rows, the first whose limit exists is taken. */
static const struct {
    const char *driver;
    Control control;
    const char *limit, *least, *most, *usual; /* files, of which the last three may be missing */
} CAPS[] = {
    {"amdgpu", CONTROL_GPU_CAP, "power1_cap", "power1_cap_min", "power1_cap_max",
     "power1_cap_default"},
    {"i915", CONTROL_GPU_CAP, "power1_max", NULL, "power1_rated_max"},
    {"xe", CONTROL_GPU_CAP, "power1_max", NULL, "power1_rated_max"}, /* the card */
    {"xe", CONTROL_GPU_CAP, "power2_max", NULL, "power2_rated_max"}, /* the package on it */
    {"amd_hsmp_hwmon", CONTROL_CPU_CAP, "power1_cap", NULL, "power1_cap_max"},
};

extern const KnobDriver HWMON_DRIVER;

/* Intel's drivers show a limit that is switched off as 0. */
static gboolean cap_read(const Knob *knob, double *value)
{
    int64_t limit_uw = sysroot_read_number(knob->root, "%s", knob->files[0]);
    *value = limit_uw > 0 ? (double)limit_uw / UW_PER_W : knob->max;
    return limit_uw >= 0;
}

/* Negative where there is no such file. */
static double read_w(Sysroot *root, const Chip *chip, const char *file)
{
    return file ? (double)sysroot_read_number(root, "%s/%s", chip->folder, file) / UW_PER_W : -1;
}

static void add_cap(Sysroot *root, GPtrArray *knobs, const Chip *chip, size_t row)
{
    gboolean is_gpu = CAPS[row].control == CONTROL_GPU_CAP;
    double limit_w = read_w(root, chip, CAPS[row].limit);
    double most_w = MAX(read_w(root, chip, CAPS[row].most), limit_w);
    if (limit_w < 0 || most_w <= 0 || (is_gpu && (!chip->gpu || chip->gpu->is_integrated)))
        return;
    double usual_w = MAX(read_w(root, chip, CAPS[row].usual), limit_w);
    const char *part = is_gpu ? chip->gpu->part : channel_text("cpu/%d", chip->number);
    knobs_add(knobs, &HWMON_DRIVER, root,
              (Knob){.control = CAPS[row].control,
                     .id = channel_text("%s/%s", chip->driver, is_gpu ? chip->gpu->address : part),
                     .part = part,
                     .min = MAX(read_w(root, chip, CAPS[row].least), 1),
                     .max = most_w,
                     .step = 1,
                     .floor = KNOB_CAP_FLOOR * (usual_w > 0 ? usual_w : most_w),
                     .gpu_address = is_gpu ? chip->gpu->address : NULL,
                     .files = {channel_text("%s/%s", chip->folder, CAPS[row].limit)},
                     .scale = UW_PER_W});
}

static void hwmon_discover(Sysroot *root, GPtrArray *knobs)
{
    g_autoptr(GPtrArray) gpus = gpus_list(root);
    g_autoptr(GArray) chips = hwmon_chips(root, gpus);
    for (guint i = 0; i < chips->len; i++) {
        const Chip *chip = &g_array_index(chips, Chip, i);
        for (size_t row = 0; row < G_N_ELEMENTS(CAPS); row++) {
            if (g_str_equal(CAPS[row].driver, chip->driver))
                add_cap(root, knobs, chip, row);
        }
    }
}

const KnobDriver HWMON_DRIVER = {.discover = hwmon_discover, .read = cap_read};
