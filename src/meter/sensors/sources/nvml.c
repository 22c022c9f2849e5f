/* NVIDIA GPUs. A board has an energy counter from Volta on, and always a power reading, which
 * stands in where the counter is missing or fails. */
#include <string.h>

#include "meter/sensors/gpu_share.h"
#include "meter/sensors/nvml_api.h"

#define REFRESH_NS (100 * NS_PER_MS)
#define MAX_PROCESSES 256
#define NOT_GIVEN "not given to this job"

typedef struct {
    NvmlDevice *device;
    GpuBoard board;
    Gpu *listed; /* NULL where the driver's list cannot be seen, as under WSL */
    gboolean has_instant_power;
    int64_t listed_ns;
    double used_share; /* by the job's processes, when they were last seen on any board */
} Board;

typedef struct {
    Board *gpu; /* NULL for a channel that is denied */
    ChannelKind kind;
} GpuChannel;

typedef struct {
    const NvmlApi *api;
    GPtrArray *gpus;
    const GPtrArray *all_listed;
    int64_t use_period_ns;
    GArray *channels;
    GMutex lock; /* guards each board's pids */
} Nvml;

static void slice_clear(gpointer slice)
{
    g_free(((GpuSlice *)slice)->uuid);
}

static void gpu_free(gpointer data)
{
    Board *gpu = data;
    g_free(gpu->board.uuid);
    g_array_unref(gpu->board.slices);
    g_array_unref(gpu->board.pids);
    g_free(gpu);
}

static char *text_of(int (*get)(NvmlDevice *, char *, unsigned), NvmlDevice *device)
{
    char text[NVML_TEXT_SIZE + 1] = "";
    return g_strdup(get(device, text, NVML_TEXT_SIZE) == NVML_SUCCESS ? text : "unknown");
}

static GArray *find_slices(const NvmlApi *api, NvmlDevice *device)
{
    GArray *slices = g_array_new(FALSE, FALSE, sizeof(GpuSlice));
    g_array_set_clear_func(slices, slice_clear);
    unsigned most = 0;
    api->max_mig_count(device, &most);
    for (unsigned i = 0; i < most; i++) {
        NvmlDevice *instance = NULL;
        NvmlAttributes attributes = {.compute_instance_slices = 1};
        if (api->mig_device(device, i, &instance) != NVML_SUCCESS)
            continue;
        api->attributes(instance, &attributes);
        GpuSlice slice = {text_of(api->uuid, instance), i,
                          (double)attributes.compute_instance_slices / most};
        api->gpu_instance_id(instance, &slice.instance);
        g_array_append_val(slices, slice);
    }
    return slices;
}

/* On most boards since Ampere the plain power call is a mean over a second. */
static int read_power_w(const NvmlApi *api, const Board *gpu, double *power_w)
{
    NvmlField field = {.id = NVML_FIELD_INSTANT_POWER};
    int status = gpu->has_instant_power ? api->fields(gpu->device, 1, &field)
                                        : api->power_mw(gpu->device, &field.value.uint);
    *power_w = field.value.uint / 1e3;
    return status == NVML_SUCCESS ? field.status : status;
}

/* On a superchip, the energy counter covers the processor and its memory too. */
static gboolean is_superchip(const char *model)
{
    return model && (strstr(model, "GH200") || strstr(model, "GB200") || strstr(model, "GB300"));
}

static gboolean has_module_power(const NvmlApi *api, NvmlDevice *device)
{
    NvmlField field = {.id = NVML_FIELD_INSTANT_POWER, .scope = NVML_SCOPE_MODULE};
    return api->fields(device, 1, &field) == NVML_SUCCESS && field.status == NVML_SUCCESS &&
           field.value.uint > 0;
}

static Channel counter_of_board(int board)
{
    return (Channel){.name = channel_text("gpu%d", board),
                     .part = channel_text("gpu/%d", board),
                     .refresh_ns = REFRESH_NS,
                     .period_ns = REFRESH_NS,
                     .unit_uj = 1e3};
}

static void add_channel(Nvml *nvml, Discovery *discovery, Board *gpu, Channel channel)
{
    g_array_append_val(nvml->channels, ((GpuChannel){gpu, channel.kind}));
    discovery_add(discovery, channel);
}

static void add_gpu(Nvml *nvml, Discovery *discovery, NvmlDevice *device)
{
    const NvmlApi *api = nvml->api;
    int index = (int)nvml->gpus->len;
    Board *gpu = g_new0(Board, 1);
    gpu->device = device;
    gpu->board = (GpuBoard){.index = index,
                            .uuid = text_of(api->uuid, device),
                            .slices = find_slices(api, device),
                            .pids = g_array_new(FALSE, FALSE, sizeof(unsigned))};
    g_ptr_array_add(nvml->gpus, gpu);

    gpu->board.listed = gpu->listed = nvml_find_listed(discovery->gpus, device);
    unsigned least_mw = 0, most_mw = 0;
    if (gpu->listed && api->limit_range_mw(device, &least_mw, &most_mw) == NVML_SUCCESS)
        g_atomic_int_set(&gpu->listed->most_limit_w, (int)(most_mw / 1000));
    Channel channel = counter_of_board(nvml_board_number(discovery->gpus, gpu->listed, index));
    g_autofree char *name = text_of(api->name, device);
    channel.label = g_intern_string(name);
    unsigned long long energy_mj = 0;
    gboolean has_counter = !is_superchip(name) && !has_module_power(api, device) &&
                           api->energy_mj(device, &energy_mj) == NVML_SUCCESS;
    if (has_counter)
        add_channel(nvml, discovery, gpu, channel);

    double power_w = 0;
    gpu->has_instant_power = TRUE;
    gpu->has_instant_power = read_power_w(api, gpu, &power_w) == NVML_SUCCESS;
    int status = read_power_w(api, gpu, &power_w);
    channel.kind = CHANNEL_POWER;
    if (has_counter)
        channel.name = channel_text("%s/power", channel.name);
    if (status != NVML_SUCCESS) {
        channel.denied = g_intern_string(api->error_string(status));
        channel.remedy = "check that 'nvidia-smi -q -d POWER' shows a reading";
    }
    add_channel(nvml, discovery, gpu, channel);
}

/* A board that the driver has and NVML does not offer still draws on a whole-node meter. */
static void add_hidden_gpus(Nvml *nvml, Discovery *discovery, Channel hidden)
{
    for (guint i = 0; i < discovery->gpus->len; i++) {
        const Gpu *listed = discovery->gpus->pdata[i];
        if (listed->vendor != GPU_NVIDIA || channels_have_part(discovery->channels, listed->part))
            continue;
        hidden.name = listed->name;
        hidden.part = listed->part;
        add_channel(nvml, discovery, NULL, hidden);
    }
}

static gboolean nvml_is_present(const Discovery *discovery)
{
    return gpus_have_vendor(discovery->gpus, GPU_NVIDIA) ||
           (!sysroot_is_capture(discovery->root) && nvml_api());
}

/* Without persistence mode, NVML takes seconds to start. */
static void nvml_predict(Discovery *discovery)
{
    for (guint i = 0; i < discovery->gpus->len; i++) {
        const Gpu *listed = discovery->gpus->pdata[i];
        if (listed->vendor != GPU_NVIDIA)
            continue;
        Channel channel = counter_of_board(listed->board);
        channel.denied = listed->is_hidden ? NOT_GIVEN : NULL;
        if (listed->is_hidden || !is_superchip(listed->model)) {
            discovery_add(discovery, channel);
            channel.name = channel_text("%s/power", channel.name);
        }
        channel.kind = CHANNEL_POWER;
        if (!listed->is_hidden)
            discovery_add(discovery, channel);
    }
}

static gpointer nvml_open(Discovery *discovery)
{
    Nvml *nvml = g_new0(Nvml, 1);
    const NvmlApi *api = nvml->api = sysroot_is_capture(discovery->root) ? NULL : nvml_api();
    nvml->gpus = g_ptr_array_new_with_free_func(gpu_free);
    nvml->channels = g_array_new(FALSE, FALSE, sizeof(GpuChannel));
    nvml->all_listed = discovery->gpus;
    nvml->use_period_ns = gpus_are_unlike(discovery->gpus) ? REFRESH_NS / 2 : GPU_USE_PERIOD_NS;

    Channel hidden = {.denied = NOT_GIVEN};
    unsigned count = 0;
    int status = api ? api->init() : NVML_NOT_SUPPORTED;
    if (status == NVML_SUCCESS)
        status = api->count(&count);
    if (status != NVML_SUCCESS) {
        hidden.denied = api ? g_intern_string(api->error_string(status)) : "no libnvidia-ml.so.1";
        hidden.remedy = "make 'nvidia-smi' work here: install NVML, or start the container with "
                        "--gpus or --nv";
    }
    for (unsigned i = 0; i < count; i++) {
        NvmlDevice *device = NULL;
        if (api->device(i, &device) == NVML_SUCCESS)
            add_gpu(nvml, discovery, device);
    }
    for (guint i = 0; i < nvml->gpus->len; i++)
        ((Board *)nvml->gpus->pdata[i])->board.n_boards = (int)nvml->gpus->len;
    add_hidden_gpus(nvml, discovery, hidden);
    return nvml;
}

static void list_processes(Nvml *nvml, Board *gpu)
{
    NvmlProcess processes[MAX_PROCESSES];
    unsigned count = MAX_PROCESSES;
    if (nvml->api->processes(gpu->device, &count, processes) != NVML_SUCCESS)
        count = 0;
    g_mutex_lock(&nvml->lock);
    g_array_set_size(gpu->board.pids, 0);
    for (unsigned i = 0; i < count; i++)
        g_array_append_val(gpu->board.pids, processes[i].pid);
    g_mutex_unlock(&nvml->lock);
}

static void read_use(const NvmlApi *api, Board *gpu)
{
    NvmlUse use;
    NvmlMemory memory;
    if (api->use(gpu->device, &use) == NVML_SUCCESS)
        g_atomic_int_set(&gpu->listed->busy_percent, (int)use.gpu_percent);
    if (api->memory(gpu->device, &memory) == NVML_SUCCESS)
        g_atomic_int_set(&gpu->listed->memory_mib, (int)(memory.used_bytes >> 20));
}

static gboolean nvml_read(gpointer state, guint index, Reading *reading)
{
    Nvml *nvml = state;
    GpuChannel channel = g_array_index(nvml->channels, GpuChannel, index);
    Board *gpu = channel.gpu;
    unsigned long long energy_mj = 0;
    int status = channel.kind == CHANNEL_POWER ? read_power_w(nvml->api, gpu, &reading->power_w)
                                               : nvml->api->energy_mj(gpu->device, &energy_mj);
    reading->count = energy_mj;
    if (reading->time_ns - gpu->listed_ns >= nvml->use_period_ns) {
        gpu->listed_ns = reading->time_ns;
        list_processes(nvml, gpu);
        if (gpu->listed)
            read_use(nvml->api, gpu);
    }
    return status == NVML_SUCCESS;
}

/* Where a job's list does not say which boards it means, they are those that its processes use.
 * FALSE until it has been seen on one. */
static gboolean follow_processes(Nvml *nvml, const MeasuredJob *measured_job)
{
    gboolean is_unclear = FALSE, is_seen = FALSE, was_seen = FALSE;
    for (guint i = 0; i < measured_job->environments->len; i++)
        is_unclear |=
            gpus_numbers_are_unclear(nvml->all_listed, measured_job->environments->pdata[i]);
    for (guint i = 0; is_unclear && i < nvml->gpus->len; i++) {
        const Board *gpu = nvml->gpus->pdata[i];
        is_seen |= gpu_share_by_use(&gpu->board, measured_job) > 0;
        was_seen |= gpu->used_share > 0;
    }
    for (guint i = 0; is_seen && i < nvml->gpus->len; i++) {
        Board *gpu = nvml->gpus->pdata[i];
        gpu->used_share = gpu_share_by_use(&gpu->board, measured_job);
    }
    return is_seen || was_seen;
}

static double nvml_share(gpointer state, guint index, const MeasuredJob *measured_job)
{
    Nvml *nvml = state;
    const Board *gpu = g_array_index(nvml->channels, GpuChannel, index).gpu;
    g_mutex_lock(&nvml->lock);
    double share = 0;
    if (gpu)
        share = follow_processes(nvml, measured_job) ? gpu->used_share
                                                     : gpu_share(&gpu->board, measured_job);
    g_mutex_unlock(&nvml->lock);
    return share;
}

/* NVML is left initialised: shutting it down takes long, and the process is about to end. */
static void nvml_close(gpointer state)
{
    Nvml *nvml = state;
    g_ptr_array_unref(nvml->gpus);
    g_array_unref(nvml->channels);
    g_free(nvml);
}

const Source NVML_SOURCE = {
    .name = "nvml",
    .blocks = TRUE,
    .is_present = nvml_is_present,
    .open = nvml_open,
    .predict = nvml_predict,
    .read = nvml_read,
    .share = nvml_share,
    .close = nvml_close,
};
