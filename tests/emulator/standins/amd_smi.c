/* A stand-in libamd_smi.so, after AMD's amdsmi.h. Each GPU is a socket with one processor. */
#include <stdint.h>
#include <stdio.h>

#include "state.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum {
    STATUS_INVALID = 1,
    STATUS_NOT_SUPPORTED = 2,
    INIT_AMD_GPUS = 2,
    MAX_GPUS = 16
};

static const float RESOLUTION_UJ = 15.3F;
static char gpus[MAX_GPUS][32];
static uint32_t gpu_count;

int amdsmi_init(uint64_t flags)
{
    unsigned long long bus = 0;
    for (gpu_count = 0; flags & INIT_AMD_GPUS && gpu_count < MAX_GPUS; gpu_count++) {
        snprintf(gpus[gpu_count], sizeof *gpus, "emulator/amdsmi/%u", gpu_count);
        if (state_read_number(gpus[gpu_count], "bus", &bus) != 0)
            break;
    }
    return 0;
}

int amdsmi_get_socket_handles(uint32_t *count, void **handles)
{
    if (!handles || *count > gpu_count)
        *count = gpu_count;
    for (uint32_t i = 0; handles && i < *count; i++)
        handles[i] = gpus[i];
    return 0;
}

int amdsmi_get_processor_handles(void *socket, uint32_t *count, void **handles)
{
    if (handles && *count > 0)
        handles[0] = socket;
    *count = 1;
    return 0;
}

int amdsmi_get_gpu_bdf_id(void *gpu, uint64_t *id)
{
    unsigned long long bus = 0;
    int error = state_read_number(gpu, "bus", &bus);
    *id = bus << 8;
    return error ? STATUS_INVALID : 0;
}

int amdsmi_get_energy_count(void *gpu, uint64_t *count, float *resolution_uj, uint64_t *time_ns)
{
    unsigned long long energy_uj = 0;
    int error = state_read_number(gpu, "energy", &energy_uj);
    *count = (uint64_t)((double)energy_uj / RESOLUTION_UJ);
    *resolution_uj = RESOLUTION_UJ;
    *time_ns = 0;
    return error ? STATUS_NOT_SUPPORTED : 0;
}
