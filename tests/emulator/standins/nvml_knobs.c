/* The stand-in's power limits and locked clocks. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "nvml.h"
#include "state.h"

enum {
    LOWEST_MHZ = 210,
    STEP_MHZ = 15,
    MEMORY_MHZ = 1593,
};

/* A board without the file is one that does not support the call. */
static Status get(Device *device, const char *name, unsigned *value)
{
    unsigned long long number = 0;
    if (state_read_number(device_folder(device), name, &number) != 0)
        return NVML_NOT_SUPPORTED;
    *value = (unsigned)number;
    return NVML_SUCCESS;
}

static Status set(Device *device, const char *name, unsigned value)
{
    int fd = state_open(O_WRONLY | O_CLOEXEC, "%s/%s", device_folder(device), name);
    if (fd < 0)
        return errno == EACCES ? NVML_NO_PERMISSION : NVML_NOT_SUPPORTED;
    Status status = dprintf(fd, "%u", value) < 0 ? NVML_INVALID_ARGUMENT : NVML_SUCCESS;
    close(fd);
    return status;
}

Status nvmlDeviceGetPowerManagementLimit(Device *device, unsigned *limit_mw)
{
    return get(device, "limit", limit_mw);
}

Status nvmlDeviceGetEnforcedPowerLimit(Device *device, unsigned *limit_mw)
{
    return get(device, "limit", limit_mw);
}

Status nvmlDeviceGetPowerManagementLimitConstraints(Device *device, unsigned *min_mw,
                                                    unsigned *max_mw)
{
    Status status = get(device, "min_limit", min_mw);
    return status ? status : get(device, "max_limit", max_mw);
}

Status nvmlDeviceSetPowerManagementLimit(Device *device, unsigned limit_mw)
{
    return set(device, "limit", limit_mw);
}

Status nvmlDeviceGetSupportedMemoryClocks(Device *device, unsigned *count, unsigned *clocks_mhz)
{
    Status status = get(device, "max_clock", &(unsigned){0});
    if (status || *count < 1)
        return status ? status : NVML_INSUFFICIENT_SIZE;
    *count = 1;
    clocks_mhz[0] = MEMORY_MHZ;
    return NVML_SUCCESS;
}

Status nvmlDeviceGetSupportedGraphicsClocks(Device *device, unsigned memory_mhz, unsigned *count,
                                            unsigned *clocks_mhz)
{
    unsigned max_mhz = 0, room = *count;
    Status status = get(device, "max_clock", &max_mhz);
    if (status || memory_mhz != MEMORY_MHZ)
        return status ? status : NVML_INVALID_ARGUMENT;
    *count = (max_mhz - LOWEST_MHZ) / STEP_MHZ + 1;
    for (unsigned i = 0; i < *count && i < room; i++)
        clocks_mhz[i] = max_mhz - i * STEP_MHZ;
    return *count > room ? NVML_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

Status nvmlDeviceSetGpuLockedClocks(Device *device, unsigned min_mhz, unsigned max_mhz)
{
    return min_mhz > max_mhz ? NVML_INVALID_ARGUMENT : set(device, "locked_clock", max_mhz);
}

Status nvmlDeviceResetGpuLockedClocks(Device *device)
{
    return set(device, "locked_clock", 0);
}
