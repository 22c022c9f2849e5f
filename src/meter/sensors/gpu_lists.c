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

/* What a runtime counts as one device. */
typedef struct {
    const Gpu *gpu;
    int tile;
} ListedGpu;

static int compare_devices(gconstpointer a, gconstpointer b)
{
    const ListedGpu *left = a, *right = b;
    return left->gpu == right->gpu ? left->tile - right->tile
                                   : left->gpu->order - right->gpu->order;
}

/* A vendor's devices that this process can open, as its runtime numbers them. */
static GArray *visible_devices(const GPtrArray *gpus, GpuVendor vendor)
{
    GArray *visible = g_array_new(FALSE, FALSE, sizeof(ListedGpu));
    for (guint i = 0; i < gpus->len; i++) {
        const Gpu *gpu = gpus->pdata[i];
        for (int tile = 0; gpu->vendor == vendor && !gpu->is_hidden && tile < gpu->n_tiles; tile++)
            g_array_append_val(visible, ((ListedGpu){gpu, tile}));
    }
    g_array_sort(visible, compare_devices);
    return visible;
}

static const ListedGpu *find_item(const GArray *offered, const char *item)
{
    guint64 index = 0;
    if (g_ascii_string_to_unsigned(item, 10, 0, G_MAXINT, &index, NULL))
        return index < offered->len ? &g_array_index(offered, ListedGpu, index) : NULL;
    for (guint i = 0; i < offered->len && g_str_has_prefix(item, "GPU-"); i++) {
        const ListedGpu *device = &g_array_index(offered, ListedGpu, i);
        if (device->gpu->uuid && g_ascii_strncasecmp(device->gpu->uuid, item, strlen(item)) == 0)
            return device;
    }
    return NULL;
}

/* Keeps what a list names, in its order. The runtimes stop at the first item that names nothing. */
static void narrow(GArray *offered, const char *list)
{
    if (!list)
        return;
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    g_autoptr(GArray) named = g_array_new(FALSE, FALSE, sizeof(ListedGpu));
    const ListedGpu *device = NULL;
    for (char **item = items; *item && (device = find_item(offered, g_strstrip(*item))); item++)
        g_array_append_val(named, *device);
    g_array_set_size(offered, 0);
    g_array_append_vals(offered, named->data, named->len);
}

/* HIP's list picks among what ROCr's leaves. Slurm sets CUDA's to the same as ROCr's. */
static void narrow_amd(GArray *offered, char **environment)
{
    const char *rocr = g_environ_getenv(environment, ROCR_LIST);
    const char *hip = g_environ_getenv(environment, HIP_LIST);
    narrow(offered, rocr);
    narrow(offered, hip || rocr ? hip : g_environ_getenv(environment, CUDA_LIST));
}

/* An item is CARD.TILE, or a number. That counts tiles, unless the hierarchy is COMPOSITE. */
static unsigned tiles_in_mask(const GArray *offered, const Gpu *gpu, char **environment)
{
    const char *mask = g_environ_getenv(environment, ZE_LIST);
    const char *hierarchy = g_environ_getenv(environment, "ZE_FLAT_DEVICE_HIERARCHY");
    gboolean counts_cards = g_strcmp0(hierarchy, "COMPOSITE") == 0 || strchr(mask, '.');
    gint64 first_tile = 0, card = 0;
    for (; g_array_index(offered, ListedGpu, first_tile).gpu != gpu; first_tile++)
        card += g_array_index(offered, ListedGpu, first_tile).tile == 0;

    unsigned tiles = *mask ? 0 : ALL_TILES(gpu);
    g_auto(GStrv) items = g_strsplit(mask, ",", -1);
    for (char **item = items; *item; item++) {
        char *end = NULL;
        gint64 number = g_ascii_strtoll(*item, &end, 10), tile = number - first_tile;
        if (end == *item || (counts_cards && number != card))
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
    g_autoptr(GArray) offered = visible_devices(gpus, gpu->vendor);
    if (gpu->vendor == GPU_INTEL)
        return tiles_in_mask(offered, gpu, environment);
    if (gpu->vendor == GPU_AMD)
        narrow_amd(offered, environment);
    else
        narrow(offered, g_environ_getenv(environment, CUDA_LIST));
    unsigned tiles = 0;
    for (guint i = 0; i < offered->len; i++) {
        ListedGpu device = g_array_index(offered, ListedGpu, i);
        tiles |= device.gpu == gpu ? 1U << device.tile : 0;
    }
    return tiles;
}

/* Only NVML knows the names of MIG instances, and the UUID of a board that has not been started. */
static gboolean needs_nvml(const GPtrArray *gpus, const Gpu *gpu, char **environment)
{
    const char *list = g_environ_getenv(environment, CUDA_LIST);
    if (gpu->vendor != GPU_NVIDIA || !list)
        return FALSE;
    gboolean lacks_uuid = FALSE;
    for (guint i = 0; i < gpus->len; i++) {
        const Gpu *other = gpus->pdata[i];
        lacks_uuid |= other->vendor == GPU_NVIDIA && !other->is_hidden && !other->uuid;
    }
    return strstr(list, "MIG-") || (lacks_uuid && strstr(list, "GPU-"));
}

/* One tile or die of a GPU's board, as gpus_name_given names it. */
static char *name_piece(const GPtrArray *gpus, const Gpu *gpu, int tile)
{
    const Gpu *first = gpu->is_second_die ? gpus_of_part(gpus, gpu->part) : gpu;
    return g_strdup_printf("%s/%d", first->address, tile + gpu->is_second_die);
}

static unsigned tiles_by_address(const GPtrArray *gpus, const Gpu *gpu, const char *list)
{
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    unsigned tiles = 0;
    for (int tile = 0; tile < gpu->n_tiles; tile++) {
        g_autofree char *piece = name_piece(gpus, gpu, tile);
        for (char **item = items; *item; item++)
            tiles |= part_within(piece, *item) ? 1U << tile : 0;
    }
    return tiles;
}

static double share_of_gpu(const GPtrArray *gpus, const Gpu *gpu, const MeasuredJob *measured_job)
{
    unsigned tiles = 0;
    for (guint i = 0; i < measured_job->environments->len && !gpu->is_hidden; i++) {
        char **environment = measured_job->environments->pdata[i];
        const char *cuda_list = g_environ_getenv(environment, CUDA_LIST);
        if (needs_nvml(gpus, gpu, environment))
            return -1;
        if (cuda_list && strchr(cuda_list, ':'))
            tiles |= tiles_by_address(gpus, gpu, cuda_list);
        else if (has_list(environment, gpu->vendor))
            tiles |= tiles_given(gpus, gpu, environment);
        else if (!measured_job->is_allocated) /* a scheduler that gives GPUs lists them */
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

gboolean gpus_numbers_are_unclear(const GPtrArray *gpus, char **environment)
{
    const char *list = g_environ_getenv(environment, CUDA_LIST);
    if (!list || !g_ascii_isdigit(*list) || strchr(list, ':') || !gpus_are_unlike(gpus) ||
        g_strcmp0(g_environ_getenv(environment, "CUDA_DEVICE_ORDER"), "PCI_BUS_ID") == 0)
        return FALSE;
    g_autoptr(GArray) offered = visible_devices(gpus, GPU_NVIDIA);
    guint n_visible = offered->len;
    narrow(offered, list);
    return offered->len > 0 && offered->len < n_visible;
}

static gboolean has_two_dies(const GPtrArray *gpus, guint index)
{
    return ((Gpu *)gpus->pdata[index])->is_second_die ||
           (index + 1 < gpus->len && ((Gpu *)gpus->pdata[index + 1])->is_second_die);
}

char *gpus_name_given(const GPtrArray *gpus, char **environment, gboolean is_allocated)
{
    const char *cuda_list = g_environ_getenv(environment, CUDA_LIST);
    gboolean is_narrowed = is_allocated || cuda_list;
    gboolean keeps_list = !gpus_have_vendor(gpus, GPU_NVIDIA) && !gpus_have_vendor(gpus, GPU_AMD);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < gpus->len; i++) {
        const Gpu *gpu = gpus->pdata[i];
        gboolean is_unresolved = needs_nvml(gpus, gpu, environment);
        unsigned tiles = 0;
        if (!gpu->is_hidden && !is_unresolved && has_list(environment, gpu->vendor))
            tiles = tiles_given(gpus, gpu, environment);
        else if (!gpu->is_hidden && !is_unresolved && !is_allocated)
            tiles = ALL_TILES(gpu);
        keeps_list |= is_unresolved;
        is_narrowed |= tiles != ALL_TILES(gpu);
        if (tiles == ALL_TILES(gpu) && !has_two_dies(gpus, i)) {
            g_string_append_printf(names, "%s,", gpu->address);
            continue;
        }
        for (int tile = 0; tile < gpu->n_tiles; tile++) {
            g_autofree char *piece = tiles >> tile & 1 ? name_piece(gpus, gpu, tile) : NULL;
            if (piece)
                g_string_append_printf(names, "%s,", piece);
        }
    }
    if (keeps_list && cuda_list)
        g_string_append(names, cuda_list);
    else if (names->len > 0)
        g_string_truncate(names, names->len - 1);
    return is_narrowed ? g_strdup(names->str) : NULL;
}
