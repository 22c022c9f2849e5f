#include "meter/sensors/gpus.h"

#include <errno.h>
#include <string.h>

#include "meter/channel.h"

#define DRIVERS "/sys/bus/pci/drivers/"
#define KFD_NODES "/sys/class/kfd/kfd/topology/nodes"
#define MAX_TILES 16

static const struct {
    const char *list;
    GpuVendor vendor;
} DRIVER_LISTS[] = {
    {"/proc/driver/nvidia/gpus", GPU_NVIDIA},
    {DRIVERS "amdgpu", GPU_AMD},
    {DRIVERS "i915", GPU_INTEL},
    {DRIVERS "xe", GPU_INTEL},
};

/* PCI device numbers: the Instinct MI250 and MI250X, the Max 1350 and 1550, and the MI300A. */
static const char *const TWO_DIES[] = {"0x7408", "0x740c", NULL};
static const char *const TWO_TILES[] = {"0x0bd4", "0x0bd5", "0x0bd6", "0x0bd7", NULL};
static const char *const SOCKETS[] = {"0x74a0", NULL};

static gboolean is_one_of(Sysroot *root, const Gpu *gpu, const char *const *devices)
{
    g_autofree char *device = sysroot_read(root, "%s/device", gpu->folder);
    return device && g_strv_contains(devices, device);
}

/* On an APU, which alone has a northbridge voltage, the GPU's figure is the whole socket's. */
static gboolean is_amd_apu(Sysroot *root, const Gpu *gpu)
{
    g_auto(GStrv) chips = sysroot_list(root, "%s/hwmon", gpu->folder);
    g_autofree char *rail =
        chips[0] ? sysroot_read(root, "%s/hwmon/%s/in1_label", gpu->folder, chips[0]) : NULL;
    return g_strcmp0(rail, "vddnb") == 0;
}

/* What follows a key and any colon or blanks, on the line that starts with it. NULL if none does.
 */
static char *value_of(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *at = text; at && (at = strstr(at, key)); at++) {
        size_t gap = strspn(at + length, ": \t");
        if ((at == text || at[-1] == '\n') && gap > 0)
            return g_strndup(at + length + gap, strcspn(at + length + gap, "\n"));
    }
    return NULL;
}

static int64_t number_of(const char *text, const char *key)
{
    g_autofree char *value = value_of(text, key);
    return value && g_ascii_isdigit(*value) ? g_ascii_strtoll(value, NULL, 10) : -1;
}

/* The UUID is all question marks until the driver has started the board. */
static void read_nvidia_information(Sysroot *root, Gpu *gpu)
{
    g_autofree char *text = sysroot_read(root, "%s/information", gpu->folder);
    g_autofree char *model = value_of(text, "Model"), *uuid = value_of(text, "GPU UUID");
    gpu->model = model && !g_str_equal(model, "Unknown") ? g_intern_string(model) : NULL;
    gpu->uuid = uuid && !strchr(uuid, '?') ? g_intern_string(uuid) : NULL;
    gpu->minor = (int)number_of(text, "Device Minor");
}

static Gpu *describe(Sysroot *root, GpuVendor vendor, const char *list, const char *address)
{
    Gpu *gpu = g_new(Gpu, 1);
    *gpu = (Gpu){.vendor = vendor,
                 .address = g_intern_string(address),
                 .folder = channel_text("%s/%s", list, address),
                 .n_tiles = 1,
                 .busy_percent = GPU_USE_UNKNOWN,
                 .memory_mib = GPU_USE_UNKNOWN};
    if (vendor == GPU_AMD) {
        g_autofree char *id = sysroot_read(root, "%s/unique_id", gpu->folder);
        gpu->uuid = id ? channel_text("GPU-%s", id) : NULL;
        gpu->is_socket = is_one_of(root, gpu, SOCKETS);
        gpu->is_integrated = !gpu->is_socket && is_amd_apu(root, gpu);
    } else if (vendor == GPU_INTEL) {
        gpu->is_integrated = g_str_equal(address, "0000:00:02.0");
        gpu->n_tiles = is_one_of(root, gpu, TWO_TILES) ? 2 : 1;
    } else {
        read_nvidia_information(root, gpu);
    }
    return gpu;
}

static int try_device_file(Sysroot *root, const Gpu *gpu)
{
    if (gpu->vendor == GPU_NVIDIA)
        return gpu->minor < 0 ? ENOENT : sysroot_access(root, "/dev/nvidia%d", gpu->minor);
    g_auto(GStrv) names = sysroot_list(root, "%s/drm", gpu->folder);
    for (char **name = names; *name; name++) {
        if (g_str_has_prefix(*name, "renderD"))
            return sysroot_access(root, "/dev/dri/%s", *name);
    }
    return ENOENT;
}

/* A GPU is hidden if its device file cannot be read. If none of a vendor's files exists, the driver
 * may not have created them yet, so no GPU counts as hidden. */
static void find_hidden(Sysroot *root, GPtrArray *gpus, GpuVendor vendor)
{
    gboolean has_files = FALSE;
    for (guint i = 0; i < gpus->len; i++) {
        Gpu *gpu = gpus->pdata[i];
        if (gpu->vendor != vendor)
            continue;
        int cause = try_device_file(root, gpu);
        gpu->is_hidden = cause != 0;
        has_files |= cause != ENOENT;
    }
    for (guint i = 0; i < gpus->len && !has_files; i++) {
        Gpu *gpu = gpus->pdata[i];
        gpu->is_hidden &= gpu->vendor != vendor;
    }
}

/* ROCm counts the GPUs among KFD's nodes, in the order of the nodes. Each partition of a GPU is a
 * node, whose number is in the place of the PCI function. GPUs that KFD lacks come last. */
static void order_as_kfd(Sysroot *root, GPtrArray *gpus)
{
    g_auto(GStrv) nodes = sysroot_list(root, KFD_NODES);
    int n_nodes = (int)g_strv_length(nodes);
    for (int i = 0; i < n_nodes; i++) {
        g_autofree char *text = sysroot_read(root, KFD_NODES "/%s/properties", nodes[i]);
        int64_t place = number_of(text, "location_id"), domain = number_of(text, "domain");
        if (place < 0 || number_of(text, "simd_count") == 0)
            continue;
        Gpu *gpu = gpus_at_address(gpus, MAX(domain, 0), place >> 8, place >> 3 & 0x1f, place & 7);
        gpu = gpu ? gpu : gpus_at_address(gpus, MAX(domain, 0), place >> 8, place >> 3 & 0x1f, 0);
        if (!gpu || gpu->vendor != GPU_AMD)
            continue;
        if (gpu->order < 0)
            gpu->n_tiles = MIN(gpu->n_tiles + 1, MAX_TILES);
        else
            gpu->order = i - n_nodes;
    }
}

static int compare_gpus(gconstpointer a, gconstpointer b)
{
    const Gpu *left = *(Gpu *const *)a, *right = *(Gpu *const *)b;
    return strcmp(left->address, right->address);
}

static void number_boards(Sysroot *root, GPtrArray *gpus)
{
    int board = -1;
    gboolean awaits_second_die = FALSE;
    for (guint i = 0; i < gpus->len; i++) {
        Gpu *gpu = gpus->pdata[i];
        gboolean is_die = gpu->vendor == GPU_AMD && is_one_of(root, gpu, TWO_DIES);
        gpu->is_second_die = is_die && awaits_second_die;
        awaits_second_die = is_die && !gpu->is_second_die;
        board += !gpu->is_second_die && !gpu->is_integrated;
        gpu->board = gpu->is_integrated ? -1 : board;
        gpu->order = (int)i;
        gpu->name = channel_text("gpu%d", board);
        gpu->part = gpu->is_integrated ? "cpu/0" : channel_text("gpu/%d", board);
    }
}

GPtrArray *gpus_list(Sysroot *root)
{
    GPtrArray *gpus = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(DRIVER_LISTS); i++) {
        g_auto(GStrv) names = sysroot_list(root, "%s", DRIVER_LISTS[i].list);
        for (char **name = names; *name; name++) {
            if (g_pattern_match_simple("*:??:??.?", *name))
                g_ptr_array_add(
                    gpus, describe(root, DRIVER_LISTS[i].vendor, DRIVER_LISTS[i].list, *name));
        }
    }
    g_ptr_array_sort(gpus, compare_gpus);
    number_boards(root, gpus);
    for (GpuVendor vendor = GPU_NVIDIA; gpus->len > 0 && vendor <= GPU_INTEL; vendor++)
        find_hidden(root, gpus, vendor);
    if (gpus_have_vendor(gpus, GPU_AMD))
        order_as_kfd(root, gpus);
    return gpus;
}

Gpu *gpus_named(const GPtrArray *gpus, const char *address)
{
    for (guint i = 0; i < gpus->len; i++) {
        if (g_ascii_strcasecmp(((Gpu *)gpus->pdata[i])->address, address) == 0)
            return gpus->pdata[i];
    }
    return NULL;
}

Gpu *gpus_at_address(const GPtrArray *gpus, unsigned domain, unsigned bus, unsigned device,
                     unsigned function)
{
    g_autofree char *address = g_strdup_printf("%04x:%02x:%02x.%x", domain, bus, device, function);
    return gpus_named(gpus, address);
}

Gpu *gpus_of_part(const GPtrArray *gpus, const char *part)
{
    for (guint i = 0; i < gpus->len; i++) {
        Gpu *gpu = gpus->pdata[i];
        if (!gpu->is_integrated && g_str_equal(gpu->part, part))
            return gpu;
    }
    return NULL;
}

int gpus_count_boards(const GPtrArray *gpus)
{
    int count = 0;
    for (guint i = 0; i < gpus->len; i++)
        count = MAX(count, ((Gpu *)gpus->pdata[i])->board + 1);
    return count;
}

gboolean gpus_have_vendor(const GPtrArray *gpus, GpuVendor vendor)
{
    for (guint i = 0; i < gpus->len; i++) {
        const Gpu *gpu = gpus->pdata[i];
        if (gpu->vendor == vendor && !gpu->is_integrated)
            return TRUE;
    }
    return FALSE;
}

gboolean gpus_are_unlike(const GPtrArray *gpus)
{
    const char *model = NULL;
    for (guint i = 0; i < gpus->len; i++) {
        const Gpu *gpu = gpus->pdata[i];
        if (gpu->is_hidden || !gpu->model)
            continue;
        if (model && model != gpu->model)
            return TRUE;
        model = gpu->model;
    }
    return FALSE;
}
