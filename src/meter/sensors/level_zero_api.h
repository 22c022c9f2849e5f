/* The part of Level Zero's system management interface that joulery calls. */
#pragma once

#include <stdint.h>

enum {
    ZES_TYPE_PCI_PROPERTIES = 0x2,
    ZES_TYPE_ENGINE_PROPERTIES = 0x5,
    ZES_TYPE_POWER_PROPERTIES = 0xd,
    ZES_TYPE_MEMORY_STATE = 0x1e,
    ZES_TYPE_POWER_EXTENSION = 0x28,
};

enum {
    ZES_DOMAIN_UNKNOWN,
    ZES_DOMAIN_CARD,
    ZES_DOMAIN_PACKAGE,
    ZES_DOMAIN_STACK,
};

enum {
    ZES_ENGINES_ALL,
    ZES_ENGINES_COMPUTE,
};

typedef struct {
    int type;
    void *next;
    uint32_t domain, bus, device, function;
    int32_t generation, width;
    int64_t bandwidth;
    uint8_t has_counters[3];
} ZesPciProperties;

typedef struct {
    int type;
    void *next;
    uint8_t is_on_tile;
    uint32_t tile;
    uint8_t can_control, has_threshold;
    int32_t limits_mw[3];
} ZesPowerProperties;

typedef struct {
    int type;
    void *next;
    int domain;
    void *default_limit;
} ZesPowerExtension;

typedef struct {
    int type;
    void *next;
    int group;
    uint8_t is_on_tile;
    uint32_t tile;
} ZesEngineProperties;

typedef struct {
    int type;
    const void *next;
    int health;
    uint64_t free_bytes, size_bytes;
} ZesMemoryState;

/* Microjoules or busy microseconds, and a time in microseconds that is good only for differences.
 */
typedef struct {
    uint64_t value, time_us;
} ZesCounter;

typedef int (*ZesList)(void *parent, uint32_t *count, void **handles);

typedef struct {
    int (*init)(uint32_t flags);
    int (*drivers)(uint32_t *count, void **handles);
    ZesList devices, power_domains, engines, memories;
    int (*pci_properties)(void *device, ZesPciProperties *properties);
    int (*power_properties)(void *domain, ZesPowerProperties *properties);
    int (*energy)(void *domain, ZesCounter *counter);
    int (*engine_properties)(void *engine, ZesEngineProperties *properties);
    int (*engine_activity)(void *engine, ZesCounter *counter);
    int (*memory_state)(void *memory, ZesMemoryState *state);
} ZesApi;
