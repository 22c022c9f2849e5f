/* The part of NVIDIA's management library that joulery calls, loaded when it is there. */
#pragma once

#include "meter/sensors/gpus.h"

typedef struct NvmlDevice NvmlDevice;

enum {
    NVML_SUCCESS = 0,
    NVML_NOT_SUPPORTED = 3,
    NVML_DRIVER_NOT_LOADED = 9,
};

#define NVML_TEXT_SIZE 96
#define NVML_FIELD_INSTANT_POWER 186
#define NVML_SCOPE_MODULE 1

typedef struct {
    unsigned pid;
    unsigned long long memory_bytes;
    unsigned gpu_instance, compute_instance;
} NvmlProcess;

typedef struct {
    unsigned multiprocessors;
    unsigned engines[5];
    unsigned gpu_instance_slices, compute_instance_slices;
    unsigned long long memory_mb;
} NvmlAttributes;

typedef struct {
    unsigned id, scope;
    long long timestamp_us, latency_us;
    int type, status;
    union {
        double real;
        unsigned uint;
        unsigned long long ulong;
    } value;
} NvmlField;

typedef struct {
    char short_address[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char address[32];
} NvmlPci;

typedef struct {
    unsigned gpu_percent, memory_percent;
} NvmlUse;

typedef struct {
    unsigned long long total_bytes, free_bytes, used_bytes;
} NvmlMemory;

/* A function that the installed library lacks answers NVML_NOT_SUPPORTED. */
typedef struct {
    int (*init)(void);
    const char *(*error_string)(int status);
    int (*count)(unsigned *count);
    int (*device)(unsigned index, NvmlDevice **device);
    int (*uuid)(NvmlDevice *device, char *text, unsigned size);
    int (*name)(NvmlDevice *device, char *text, unsigned size);
    int (*pci)(NvmlDevice *device, NvmlPci *pci);
    int (*use)(NvmlDevice *device, NvmlUse *use);
    int (*memory)(NvmlDevice *device, NvmlMemory *memory);
    int (*energy_mj)(NvmlDevice *device, unsigned long long *energy_mj);
    int (*power_mw)(NvmlDevice *device, unsigned *power_mw);
    int (*fields)(NvmlDevice *device, int count, NvmlField *fields);
    int (*max_mig_count)(NvmlDevice *device, unsigned *count);
    int (*mig_device)(NvmlDevice *device, unsigned index, NvmlDevice **instance);
    int (*attributes)(NvmlDevice *device, NvmlAttributes *attributes);
    int (*gpu_instance_id)(NvmlDevice *instance, unsigned *id);
    int (*processes)(NvmlDevice *device, unsigned *count, NvmlProcess *processes);

    int (*limit_mw)(NvmlDevice *device, unsigned *limit_mw);
    int (*enforced_limit_mw)(NvmlDevice *device, unsigned *limit_mw);
    int (*limit_range_mw)(NvmlDevice *device, unsigned *min_mw, unsigned *max_mw);
    int (*set_limit_mw)(NvmlDevice *device, unsigned limit_mw);
    int (*memory_clocks)(NvmlDevice *device, unsigned *count, unsigned *clocks_mhz);
    int (*graphics_clocks)(NvmlDevice *device, unsigned memory_mhz, unsigned *count,
                           unsigned *clocks_mhz);
    int (*lock_clocks)(NvmlDevice *device, unsigned min_mhz, unsigned max_mhz);
    int (*unlock_clocks)(NvmlDevice *device);
} NvmlApi;

/* NULL where the library is not installed. */
const NvmlApi *nvml_api(void);

/* The driver's entry for a board, by its address or UUID. NULL where it lists none, as under WSL.
 */
Gpu *nvml_find_listed(const GPtrArray *gpus, NvmlDevice *device);

/* The N of the part gpu/N, for NVML's board number `index`. */
int nvml_board_number(const GPtrArray *gpus, const Gpu *listed, int index);
