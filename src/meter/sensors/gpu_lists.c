/* Which GPUs a job was given, by the lists in its environment that each vendor's runtime obeys. */
#include <string.h>

#include "meter/channel.h"
#include "meter/sensors/gpus.h"

#define CUDA_LIST "CUDA_VISIBLE_DEVICES"
#define ROCR_LIST "ROCR_VISIBLE_DEVICES"
#define HIP_LIST "HIP_VISIBLE_DEVICES"
#define ZE_LIST "ZE_AFFINITY_MASK"

#define ALL_TILES(gpu) ((1U << (gpu)->n_tiles) - 1)

static gboolean has_list(char **environment, GpuVendor vendor)
{
    static const char *const lists[][4] = {[GPU_NVIDIA] = {CUDA_LIST},
                                           [GPU_AMD] = {ROCR_LIST, HIP_LIST, CUDA_LIST},
                                           [GPU_INTEL] = {ZE_LIST}};
    for (const char *const *name = lists[vendor]; *name; name++) {
        if (g_environ_getenv(environment, *name))
            return TRUE;
    }
    return FALSE;
}

static GPtrArray *visible_gpus(const GPtrArray *gpus, GpuVendor vendor)
{
    GPtrArray *visible = g_ptr_array_new();
    for (guint i = 0; i < gpus->len; i++) {
        Gpu *gpu = gpus->pdata[i];
        if (gpu->vendor == vendor && !gpu->is_hidden)
            g_ptr_array_add(visible, gpu);
    }
    return visible;
}

static Gpu *find_item(const GPtrArray *offered, const char *item)
{
    guint64 index = 0;
    if (g_ascii_string_to_unsigned(item, 10, 0, G_MAXINT, &index, NULL))
        return index < offered->len ? offered->pdata[index] : NULL;
    for (guint i = 0; i < offered->len && g_str_has_prefix(item, "GPU-"); i++) {
        Gpu *gpu = offered->pdata[i];
        if (gpu->uuid && g_ascii_strncasecmp(gpu->uuid, item, strlen(item)) == 0)
            return gpu;
    }
    return NULL;
}

/* Keeps what a list names, in its order. The runtimes stop at the first item that names nothing. */
static void narrow(GPtrArray *offered, const char *list)
{
    if (!list)
        return;
    guint n_before = offered->len;
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    Gpu *gpu = NULL;
    for (char **item = items; *item && (gpu = find_item(offered, g_strstrip(*item))); item++)
        g_ptr_array_add(named, gpu);
    for (guint i = 0; i < named->len; i++)
        g_ptr_array_add(offered, named->pdata[i]);
    g_ptr_array_remove_range(offered, 0, n_before);
}

/* HIP's list picks among what ROCr's leaves. Slurm sets CUDA's to the same as ROCr's. */
static void narrow_amd(GPtrArray *offered, char **environment)
{
    const char *rocr = g_environ_getenv(environment, ROCR_LIST);
    const char *hip = g_environ_getenv(environment, HIP_LIST);
    narrow(offered, rocr);
    narrow(offered, hip || rocr ? hip : g_environ_getenv(environment, CUDA_LIST));
}

/* An item is CARD.TILE, or a number. That counts tiles, unless the hierarchy is COMPOSITE. */
static unsigned tiles_in_mask(const GPtrArray *offered, const Gpu *gpu, char **environment)
{
    const char *mask = g_environ_getenv(environment, ZE_LIST);
    const char *hierarchy = g_environ_getenv(environment, "ZE_FLAT_DEVICE_HIERARCHY");
    gboolean counts_cards = g_strcmp0(hierarchy, "COMPOSITE") == 0 || strchr(mask, '.');
    gint64 first_tile = 0;
    for (int i = 0; i < gpu->index; i++)
        first_tile += ((Gpu *)offered->pdata[i])->n_tiles;

    unsigned tiles = *mask ? 0 : ALL_TILES(gpu);
    g_auto(GStrv) items = g_strsplit(mask, ",", -1);
    for (char **item = items; *item; item++) {
        char *end = NULL;
        gint64 number = g_ascii_strtoll(*item, &end, 10), tile = number - first_tile;
        if (end == *item || (counts_cards && number != gpu->index))
            continue;
        if (counts_cards && *end != '.')
            return ALL_TILES(gpu);
        tile = counts_cards ? g_ascii_strtoll(end + 1, NULL, 10) : tile;
        tiles |= tile >= 0 && tile < gpu->n_tiles ? 1U << tile : 0;
    }
    return tiles;
}

static unsigned tiles_given(const GPtrArray *gpus, const Gpu *gpu, char **environment)
{
    g_autoptr(GPtrArray) offered = visible_gpus(gpus, gpu->vendor);
    if (gpu->vendor == GPU_INTEL)
        return tiles_in_mask(offered, gpu, environment);
    if (gpu->vendor == GPU_AMD)
        narrow_amd(offered, environment);
    else
        narrow(offered, g_environ_getenv(environment, CUDA_LIST));
    return g_ptr_array_find(offered, gpu, NULL) ? ALL_TILES(gpu) : 0;
}

/* Only NVML knows the UUIDs of NVIDIA's boards. */
static gboolean needs_nvml(const Gpu *gpu, char **environment)
{
    const char *list = g_environ_getenv(environment, CUDA_LIST);
    return gpu->vendor == GPU_NVIDIA && list && (strstr(list, "GPU-") || strstr(list, "MIG-"));
}

static double share_of_gpu(const GPtrArray *gpus, const Gpu *gpu, const MeasuredJob *measured_job)
{
    unsigned tiles = 0;
    for (guint i = 0; i < measured_job->environments->len && !gpu->is_hidden; i++) {
        char **environment = measured_job->environments->pdata[i];
        if (needs_nvml(gpu, environment))
            return -1;
        /* A scheduler that gives GPUs lists them. */
        if (has_list(environment, gpu->vendor))
            tiles |= tiles_given(gpus, gpu, environment);
        else if (!measured_job->is_allocated)
            return -1;
    }
    return (double)__builtin_popcount(tiles) / gpu->n_tiles;
}

double gpus_share(const GPtrArray *gpus, const char *part, const MeasuredJob *measured_job)
{
    double sum = 0;
    int n_dies = 0;
    for (guint i = 0; i < gpus->len; i++) {
        const Gpu *gpu = gpus->pdata[i];
        if (gpu->is_integrated || !part_within(part, gpu->part))
            continue;
        double share = share_of_gpu(gpus, gpu, measured_job);
        if (share < 0)
            return -1;
        sum += share;
        n_dies++;
    }
    return n_dies > 0 ? sum / n_dies : -1;
}

gboolean gpus_are_allocated(GpuVendor vendor, const MeasuredJob *measured_job)
{
    gboolean is_listed = measured_job->is_allocated;
    for (guint i = 0; i < measured_job->environments->len; i++)
        is_listed |= has_list(measured_job->environments->pdata[i], vendor);
    return is_listed;
}

char *gpus_name_given(const GPtrArray *gpus, char **environment)
{
    const char *cuda_list = g_environ_getenv(environment, CUDA_LIST), *board = NULL;
    gboolean is_narrowed = cuda_list != NULL, keeps_list = gpus->len == 0;
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < gpus->len; i++) {
        const Gpu *gpu = gpus->pdata[i];
        board = gpu->is_second_die ? board : gpu->address;
        keeps_list |= needs_nvml(gpu, environment);
        if (gpu->is_hidden || needs_nvml(gpu, environment) ||
            (has_list(environment, gpu->vendor) && !tiles_given(gpus, gpu, environment)))
            is_narrowed = TRUE;
        else
            g_string_append_printf(names, "%s,", board);
    }
    return is_narrowed ? g_strconcat(names->str, keeps_list ? cuda_list : NULL, NULL) : NULL;
}
