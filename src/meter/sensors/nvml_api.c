#include "meter/sensors/nvml_api.h"

#include <dlfcn.h>

static int not_supported(void)
{
    return NVML_NOT_SUPPORTED;
}

static void *find(void *library, const char *name)
{
    void *function = dlsym(library, name);
    return function ? function : (void *)not_supported;
}

static gpointer load(G_GNUC_UNUSED gpointer unused)
{
    static NvmlApi api;
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!library || !(api.error_string = dlsym(library, "nvmlErrorString")))
        return NULL;
    api.init = find(library, "nvmlInit_v2");
    api.count = find(library, "nvmlDeviceGetCount_v2");
    api.device = find(library, "nvmlDeviceGetHandleByIndex_v2");
    api.uuid = find(library, "nvmlDeviceGetUUID");
    api.name = find(library, "nvmlDeviceGetName");
    api.pci = find(library, "nvmlDeviceGetPciInfo_v3");
    api.use = find(library, "nvmlDeviceGetUtilizationRates");
    api.memory = find(library, "nvmlDeviceGetMemoryInfo");
    api.energy_mj = find(library, "nvmlDeviceGetTotalEnergyConsumption");
    api.power_mw = find(library, "nvmlDeviceGetPowerUsage");
    api.fields = find(library, "nvmlDeviceGetFieldValues");
    api.max_mig_count = find(library, "nvmlDeviceGetMaxMigDeviceCount");
    api.mig_device = find(library, "nvmlDeviceGetMigDeviceHandleByIndex");
    api.attributes = find(library, "nvmlDeviceGetAttributes_v2");
    api.gpu_instance_id = find(library, "nvmlDeviceGetGpuInstanceId");
    api.processes = find(library, "nvmlDeviceGetComputeRunningProcesses_v3");
    api.limit_mw = find(library, "nvmlDeviceGetPowerManagementLimit");
    api.enforced_limit_mw = find(library, "nvmlDeviceGetEnforcedPowerLimit");
    api.limit_range_mw = find(library, "nvmlDeviceGetPowerManagementLimitConstraints");
    api.set_limit_mw = find(library, "nvmlDeviceSetPowerManagementLimit");
    api.memory_clocks = find(library, "nvmlDeviceGetSupportedMemoryClocks");
    api.graphics_clocks = find(library, "nvmlDeviceGetSupportedGraphicsClocks");
    api.lock_clocks = find(library, "nvmlDeviceSetGpuLockedClocks");
    api.unlock_clocks = find(library, "nvmlDeviceResetGpuLockedClocks");
    return &api;
}

const NvmlApi *nvml_api(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, load, NULL);
}

Gpu *nvml_find_listed(const GPtrArray *gpus, NvmlDevice *device)
{
    NvmlPci pci = {0};
    Gpu *found = nvml_api()->pci(device, &pci) == NVML_SUCCESS
                     ? gpus_at_address(gpus, pci.domain, pci.bus, pci.device, 0)
                     : NULL;
    char uuid[NVML_TEXT_SIZE + 1] = "";
    if (!found)
        nvml_api()->uuid(device, uuid, NVML_TEXT_SIZE);
    for (guint i = 0; i < gpus->len && !found; i++) {
        Gpu *gpu = gpus->pdata[i];
        found = g_strcmp0(gpu->uuid, uuid) == 0 ? gpu : NULL;
    }
    return found;
}

int nvml_board_number(const GPtrArray *gpus, const Gpu *listed, int index)
{
    return listed ? listed->board : gpus_count_boards(gpus) + index;
}
