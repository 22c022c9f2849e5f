/* AMD GPUs' energy counters, through AMD SMI. Their power, from hwmon, stands by. */
#include <stddef.h>

#include "meter/sensors/library.h"
#include "meter/sensors/source.h"

#define INIT_AMD_GPUS 2
#define MAX_HANDLES 128

typedef struct {
    int (*init)(uint64_t flags);
    int (*sockets)(uint32_t *count, void **sockets);
    int (*processors)(void *socket, uint32_t *count, void **processors);
    int (*address)(void *processor, uint64_t *address);
    int (*energy)(void *processor, uint64_t *count, float *unit_uj, uint64_t *time_ns);
} Api;

static const LibraryFunction FUNCTIONS[] = {
    {"amdsmi_init", offsetof(Api, init)},
    {"amdsmi_get_socket_handles", offsetof(Api, sockets)},
    {"amdsmi_get_processor_handles", offsetof(Api, processors)},
    {"amdsmi_get_gpu_bdf_id", offsetof(Api, address)},
    {"amdsmi_get_energy_count", offsetof(Api, energy)},
    {NULL},
};

static const char *const FILES[] = {"libamd_smi.so", "/opt/rocm/lib/libamd_smi.so", NULL};

typedef struct {
    Api api;
    GPtrArray *processors; /* for each channel */
} AmdSmi;

static int not_supported(void)
{
    return 2;
}

static gboolean has_counter(const Gpu *gpu)
{
    return gpu && gpu->vendor == GPU_AMD && !gpu->is_integrated && !gpu->is_second_die;
}

static gboolean read_uj(const Api *api, void *processor, uint64_t *energy_uj)
{
    uint64_t count = 0, time_ns = 0;
    float unit_uj = 0;
    int status = api->energy(processor, &count, &unit_uj, &time_ns);
    *energy_uj = (uint64_t)((double)count * unit_uj);
    return status == 0;
}

/* The partitions of an MI300 are processors with one address, and one counter between them. */
static void add_processor(AmdSmi *smi, Discovery *discovery, void *processor)
{
    uint64_t id = 0, energy_uj = 0;
    if (smi->api.address(processor, &id) != 0)
        return;
    const Gpu *gpu = gpus_at_address(discovery->gpus, id >> 32, id >> 8 & 0xff, id >> 3 & 0x1f, 0);
    if (!has_counter(gpu) || channels_have_part(discovery->channels, gpu->part) ||
        !read_uj(&smi->api, processor, &energy_uj) || energy_uj == 0)
        return;
    g_ptr_array_add(smi->processors, processor);
    discovery_add_gpu_counter(discovery, gpu);
}

static gboolean amdsmi_is_present(const Discovery *discovery)
{
    return !sysroot_is_capture(discovery->root) && gpus_have_vendor(discovery->gpus, GPU_AMD);
}

static gpointer amdsmi_open(Discovery *discovery)
{
    AmdSmi *smi = g_new0(AmdSmi, 1);
    smi->processors = g_ptr_array_new();
    void *sockets[MAX_HANDLES], *processors[MAX_HANDLES];
    uint32_t n_sockets = MAX_HANDLES;
    if (!library_load(FILES, FUNCTIONS, &smi->api, not_supported) ||
        smi->api.init(INIT_AMD_GPUS) != 0 || smi->api.sockets(&n_sockets, sockets) != 0)
        return smi;
    for (uint32_t i = 0; i < MIN(n_sockets, MAX_HANDLES); i++) {
        uint32_t count = MAX_HANDLES;
        if (smi->api.processors(sockets[i], &count, processors) != 0)
            continue;
        for (uint32_t j = 0; j < MIN(count, MAX_HANDLES); j++)
            add_processor(smi, discovery, processors[j]);
    }
    return smi;
}

static void amdsmi_predict(Discovery *discovery)
{
    for (guint i = 0; i < discovery->gpus->len; i++) {
        const Gpu *gpu = discovery->gpus->pdata[i];
        if (has_counter(gpu) && !gpu->is_hidden)
            discovery_add_gpu_counter(discovery, gpu);
    }
}

static gboolean amdsmi_read(gpointer state, guint index, Reading *reading)
{
    AmdSmi *smi = state;
    return read_uj(&smi->api, smi->processors->pdata[index], &reading->count);
}

static void amdsmi_close(gpointer state)
{
    g_ptr_array_unref(((AmdSmi *)state)->processors);
    g_free(state);
}

const Source AMDSMI_SOURCE = {
    .name = "amdsmi",
    .blocks = TRUE,
    .is_present = amdsmi_is_present,
    .open = amdsmi_open,
    .predict = amdsmi_predict,
    .read = amdsmi_read,
    .close = amdsmi_close,
};
