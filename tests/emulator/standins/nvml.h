/* The part of NVML's binary interface that the stand-in offers. */
#pragma once

typedef enum {
    NVML_SUCCESS = 0,
    NVML_UNINITIALIZED = 1,
    NVML_INVALID_ARGUMENT = 2,
    NVML_NOT_SUPPORTED = 3,
    NVML_NO_PERMISSION = 4,
    NVML_NOT_FOUND = 6,
    NVML_INSUFFICIENT_SIZE = 7,
    NVML_DRIVER_NOT_LOADED = 9,
    NVML_GPU_IS_LOST = 15,
    NVML_NOT_READY = 27,
    NVML_UNKNOWN = 999,
} Status;

enum {
    FIELD_ENERGY = 83,
    FIELD_POWER_AVERAGE = 185,
    FIELD_POWER_INSTANT = 186,
    VALUE_UNSIGNED_INT = 1,
    VALUE_UNSIGNED_LONG_LONG = 3,
};

typedef struct Device Device;

typedef struct {
    char short_address[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char address[32];
} PciInfo;

typedef struct {
    unsigned id, scope;
    long long time_us, latency_us;
    int type;
    Status status;
    union {
        unsigned narrow;
        unsigned long long wide;
    } value;
} Field;

typedef struct {
    unsigned multiprocessors;
    unsigned shared_engines[5];
    unsigned gpu_slices, compute_slices;
    unsigned long long memory_mib;
} Attributes;

typedef struct {
    unsigned pid;
    unsigned long long memory_bytes;
    unsigned gpu_instance, compute_instance;
} Process;

Status nvmlInit_v2(void);
Status nvmlShutdown(void);
const char *nvmlErrorString(Status status);
Status nvmlDeviceGetCount_v2(unsigned *count);
Status nvmlDeviceGetHandleByIndex_v2(unsigned index, Device **device);
Status nvmlDeviceGetHandleByUUID(const char *uuid, Device **device);
Status nvmlDeviceGetUUID(Device *device, char *uuid, unsigned size);
Status nvmlDeviceGetName(Device *device, char *name, unsigned size);
Status nvmlDeviceGetPciInfo_v3(Device *device, PciInfo *pci);
Status nvmlDeviceGetTotalEnergyConsumption(Device *device, unsigned long long *energy_mj);
Status nvmlDeviceGetUtilizationRates(Device *device, unsigned percents[2]);
Status nvmlDeviceGetMemoryInfo(Device *device, unsigned long long bytes[3]);
Status nvmlDeviceGetPowerUsage(Device *device, unsigned *power_mw);
Status nvmlDeviceGetFieldValues(Device *device, int count, Field *fields);
Status nvmlDeviceGetMaxMigDeviceCount(Device *device, unsigned *count);
Status nvmlDeviceGetMigDeviceHandleByIndex(Device *device, unsigned index, Device **instance);
Status nvmlDeviceGetGpuInstanceId(Device *device, unsigned *id);
Status nvmlDeviceGetAttributes_v2(Device *device, Attributes *attributes);
Status nvmlDeviceGetComputeRunningProcesses_v3(Device *device, unsigned *count, Process *processes);

/* nvml_knobs.c */
__attribute__((visibility("hidden"))) const char *device_folder(const Device *device);
Status nvmlDeviceGetPowerManagementLimit(Device *device, unsigned *limit_mw);
Status nvmlDeviceGetEnforcedPowerLimit(Device *device, unsigned *limit_mw);
Status nvmlDeviceGetPowerManagementLimitConstraints(Device *device, unsigned *min_mw,
                                                    unsigned *max_mw);
Status nvmlDeviceSetPowerManagementLimit(Device *device, unsigned limit_mw);
Status nvmlDeviceGetSupportedMemoryClocks(Device *device, unsigned *count, unsigned *clocks_mhz);
Status nvmlDeviceGetSupportedGraphicsClocks(Device *device, unsigned memory_mhz, unsigned *count,
                                            unsigned *clocks_mhz);
Status nvmlDeviceSetGpuLockedClocks(Device *device, unsigned min_mhz, unsigned max_mhz);
Status nvmlDeviceResetGpuLockedClocks(Device *device);
