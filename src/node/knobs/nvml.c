/* NVIDIA's power limits and locked clocks. Boards go by UUID, since their numbers can change. */
#include "base/error.h"
#include "meter/channel.h"
#include "meter/sensors/nvml_api.h"
#include "model/projection.h"
#include "node/knobs/knob.h"

#define MW_PER_W 1e3
#define MAX_CLOCKS 512

extern const KnobDriver NVML_DRIVER;

static gboolean check(const Knob *knob, int status, GError **error)
{
    return status == NVML_SUCCESS ||
           error_failed(error, "%s: %s", knob->id, nvml_api()->error_string(status));
}

/* Reads the enforced limit, which a BMC can lower. cap_save reads the configured limit instead. */
static gboolean cap_read(const Knob *knob, double *value)
{
    unsigned limit_mw = 0;
    int status = nvml_api()->enforced_limit_mw(knob->device, &limit_mw);
    *value = limit_mw / MW_PER_W;
    return status == NVML_SUCCESS;
}

static GStrv cap_save(const Knob *knob, GError **error)
{
    unsigned limit_mw = 0;
    return check(knob, nvml_api()->limit_mw(knob->device, &limit_mw), error)
               ? knob_save_value(knob, limit_mw / MW_PER_W)
               : NULL;
}

static gboolean cap_write(const Knob *knob, double value, G_GNUC_UNUSED gboolean is_strict,
                          G_GNUC_UNUSED char *const *saved, GError **error)
{
    return check(knob, nvml_api()->set_limit_mw(knob->device, (unsigned)(value * MW_PER_W + 0.5)),
                 error);
}

/* A lock cannot be read, so an earlier one cannot be saved: restoring means unlocking. */
static gboolean clock_read(G_GNUC_UNUSED const Knob *knob, G_GNUC_UNUSED double *value)
{
    return FALSE;
}

static GStrv clock_save(G_GNUC_UNUSED const Knob *knob, G_GNUC_UNUSED GError **error)
{
    return g_strsplit("unlocked", " ", 1);
}

static gboolean clock_write(const Knob *knob, double value, G_GNUC_UNUSED gboolean is_strict,
                            G_GNUC_UNUSED char *const *saved, GError **error)
{
    return check(knob, nvml_api()->lock_clocks(knob->device, (unsigned)knob->min, (unsigned)value),
                 error);
}

static gboolean clock_restore(const Knob *knob, G_GNUC_UNUSED char *const *saved, GError **error)
{
    int status = nvml_api()->unlock_clocks(knob->device);
    return status == NVML_NOT_SUPPORTED || check(knob, status, error);
}

static const KnobDriver CLOCK_DRIVER = {.discover = NULL,
                                        .read = clock_read,
                                        .write = clock_write,
                                        .save = clock_save,
                                        .restore = clock_restore};

static GArray *list_clocks(const NvmlApi *api, NvmlDevice *device)
{
    unsigned clocks[MAX_CLOCKS], n = MAX_CLOCKS;
    if (api->memory_clocks(device, &n, clocks) != NVML_SUCCESS || n == 0)
        return NULL;
    n = MAX_CLOCKS;
    if (api->graphics_clocks(device, clocks[0], &n, clocks) != NVML_SUCCESS || n == 0)
        return NULL;
    GArray *choices = g_array_new(FALSE, FALSE, sizeof(double));
    for (unsigned i = 0; i < n; i++)
        settings_insert(choices, clocks[i]);
    return choices;
}

static void add_board(Sysroot *root, GPtrArray *knobs, const GPtrArray *gpus, NvmlDevice *device,
                      int index)
{
    const NvmlApi *api = nvml_api();
    char uuid[NVML_TEXT_SIZE + 1] = "";
    if (api->uuid(device, uuid, NVML_TEXT_SIZE) != NVML_SUCCESS)
        return;
    const Gpu *listed = nvml_find_listed(gpus, device);
    Knob board = {.gpu_address = listed ? listed->address : "",
                  .gpu_index = index,
                  .gpu_uuid = g_intern_string(uuid),
                  .scale = MW_PER_W,
                  .device = device};

    Knob cap = board, clock = board;
    unsigned min_mw = 0, max_mw = 0;
    if (api->limit_range_mw(device, &min_mw, &max_mw) == NVML_SUCCESS) {
        cap.control = CONTROL_GPU_CAP;
        cap.id = channel_text("nvml-cap/%s", uuid);
        cap.part = channel_text("gpu/%d", nvml_board_number(gpus, listed, index));
        cap.min = min_mw / MW_PER_W;
        cap.max = max_mw / MW_PER_W;
        cap.step = 1;
        knobs_add(knobs, &NVML_DRIVER, root, cap);
    }
    if ((clock.choices = list_clocks(api, device))) {
        clock.control = CONTROL_GPU_FREQ;
        clock.id = channel_text("nvml-clock/%s", uuid);
        clock.min = g_array_index(clock.choices, double, 0);
        clock.max = g_array_index(clock.choices, double, clock.choices->len - 1);
        clock.floor = clock.max / 2;
        knobs_add(knobs, &CLOCK_DRIVER, root, clock);
    }
}

static void nvml_discover(Sysroot *root, GPtrArray *knobs)
{
    const NvmlApi *api = nvml_api();
    unsigned count = 0;
    /* NVML ignores the sysroot, and a made-up machine must never lead to a real board's knobs. */
    g_autoptr(GPtrArray) gpus = gpus_list(root);
    if (*sysroot_folder(root) &&
        (!sysroot_has_own_proc(root) || !gpus_have_vendor(gpus, GPU_NVIDIA)))
        return;
    if (!api || api->init() != NVML_SUCCESS || api->count(&count) != NVML_SUCCESS)
        return;
    for (unsigned i = 0; i < count; i++) {
        NvmlDevice *device = NULL;
        if (api->device(i, &device) == NVML_SUCCESS)
            add_board(root, knobs, gpus, device, (int)i);
    }
}

const KnobDriver NVML_DRIVER = {.discover = nvml_discover,
                                .read = cap_read,
                                .write = cap_write,
                                .save = cap_save,
                                .restore = knob_restore_value};
