/* Intel GPUs, through Level Zero. A card's power domains nest, so only the outermost is read. */
#include <stddef.h>

#include "meter/sensors/level_zero_api.h"
#include "meter/sensors/library.h"
#include "meter/sensors/source.h"

#define MAX_HANDLES 64

static const LibraryFunction FUNCTIONS[] = {
    {"zesInit", offsetof(ZesApi, init)},
    {"zesDriverGet", offsetof(ZesApi, drivers)},
    {"zesDeviceGet", offsetof(ZesApi, devices)},
    {"zesDeviceEnumPowerDomains", offsetof(ZesApi, power_domains)},
    {"zesDeviceEnumEngineGroups", offsetof(ZesApi, engines)},
    {"zesDeviceEnumMemoryModules", offsetof(ZesApi, memories)},
    {"zesDevicePciGetProperties", offsetof(ZesApi, pci_properties)},
    {"zesPowerGetProperties", offsetof(ZesApi, power_properties)},
    {"zesPowerGetEnergyCounter", offsetof(ZesApi, energy)},
    {"zesEngineGetProperties", offsetof(ZesApi, engine_properties)},
    {"zesEngineGetActivity", offsetof(ZesApi, engine_activity)},
    {"zesMemoryGetState", offsetof(ZesApi, memory_state)},
    {NULL},
};

typedef struct {
    uint32_t count;
    void *at[MAX_HANDLES];
} Handles;

typedef struct {
    Gpu *gpu;
    void *domain;
    Handles engines, memories;
    ZesCounter activity[MAX_HANDLES];
    int64_t used_ns; /* when its use was last read */
} LevelZeroCard;

typedef struct {
    ZesApi api;
    GArray *cards;
} LevelZero;

static int not_supported(void)
{
    return 0x78000003;
}

static Handles list_of(ZesList list, void *parent)
{
    Handles handles = {MAX_HANDLES};
    if (list(parent, &handles.count, handles.at) != 0 || handles.count > MAX_HANDLES)
        handles.count = 0;
    return handles;
}

/* Older drivers do not name a domain, and have just one that is not a tile's. */
static void *outermost_domain(const ZesApi *api, void *device)
{
    static const int ranks[] = {
        [ZES_DOMAIN_CARD] = 3, [ZES_DOMAIN_PACKAGE] = 2, [ZES_DOMAIN_UNKNOWN] = 1};
    Handles domains = list_of(api->power_domains, device);
    void *best = NULL;
    int best_rank = 0;
    for (uint32_t i = 0; i < domains.count; i++) {
        uint64_t limit[16] = {0};
        ZesPowerExtension extension = {.type = ZES_TYPE_POWER_EXTENSION, .default_limit = limit};
        ZesPowerProperties properties = {.type = ZES_TYPE_POWER_PROPERTIES, .next = &extension};
        ZesCounter counter;
        if (api->power_properties(domains.at[i], &properties) != 0 || properties.is_on_tile ||
            (unsigned)extension.domain >= G_N_ELEMENTS(ranks) ||
            ranks[extension.domain] <= best_rank || api->energy(domains.at[i], &counter) != 0)
            continue;
        best = domains.at[i];
        best_rank = ranks[extension.domain];
    }
    return best;
}

static Handles summary_engines(const ZesApi *api, void *device)
{
    Handles all = list_of(api->engines, device), kept = {0};
    for (uint32_t i = 0; i < all.count; i++) {
        ZesEngineProperties properties = {.type = ZES_TYPE_ENGINE_PROPERTIES};
        if (api->engine_properties(all.at[i], &properties) == 0 &&
            properties.group <= ZES_ENGINES_COMPUTE)
            kept.at[kept.count++] = all.at[i];
    }
    return kept;
}

static void add_card(LevelZero *zero, Discovery *discovery, void *device)
{
    const ZesApi *api = &zero->api;
    ZesPciProperties pci = {.type = ZES_TYPE_PCI_PROPERTIES};
    if (api->pci_properties(device, &pci) != 0)
        return;
    LevelZeroCard card = {
        .gpu = gpus_at_address(discovery->gpus, pci.domain, pci.bus, pci.device, pci.function)};
    if (!card.gpu || card.gpu->is_integrated ||
        channels_have_part(discovery->channels, card.gpu->part) ||
        !(card.domain = outermost_domain(api, device)))
        return;
    card.engines = summary_engines(api, device);
    card.memories = list_of(api->memories, device);
    g_array_append_val(zero->cards, card);
    discovery_add_gpu_counter(discovery, card.gpu);
}

static gboolean level_zero_is_present(const Discovery *discovery)
{
    return !sysroot_is_capture(discovery->root) && gpus_have_vendor(discovery->gpus, GPU_INTEL);
}

static gpointer level_zero_open(Discovery *discovery)
{
    LevelZero *zero = g_new0(LevelZero, 1);
    zero->cards = g_array_new(FALSE, FALSE, sizeof(LevelZeroCard));
    Handles drivers = {MAX_HANDLES};
    if (!library_load((const char *[]){"libze_loader.so.1", NULL}, FUNCTIONS, &zero->api,
                      not_supported) ||
        zero->api.init(0) != 0 || zero->api.drivers(&drivers.count, drivers.at) != 0)
        return zero;
    for (uint32_t i = 0; i < MIN(drivers.count, MAX_HANDLES); i++) {
        Handles devices = list_of(zero->api.devices, drivers.at[i]);
        for (uint32_t j = 0; j < devices.count; j++)
            add_card(zero, discovery, devices.at[j]);
    }
    return zero;
}

static void level_zero_predict(Discovery *discovery)
{
    for (guint i = 0; i < discovery->gpus->len; i++) {
        const Gpu *gpu = discovery->gpus->pdata[i];
        if (gpu->vendor == GPU_INTEL && !gpu->is_integrated && !gpu->is_hidden)
            discovery_add_gpu_counter(discovery, gpu);
    }
}

/* A card is as busy as its busiest group of engines. */
static void read_use(const ZesApi *api, LevelZeroCard *card)
{
    int percent = GPU_USE_UNKNOWN;
    for (uint32_t i = 0; i < card->engines.count; i++) {
        ZesCounter before = card->activity[i], *now = &card->activity[i];
        if (api->engine_activity(card->engines.at[i], now) == 0 && before.time_us > 0 &&
            now->time_us > before.time_us && now->value >= before.value)
            percent = MAX(percent, (int)(100 * (double)(now->value - before.value) /
                                             (double)(now->time_us - before.time_us) +
                                         0.5));
    }
    g_atomic_int_set(&card->gpu->busy_percent, MIN(percent, 100));

    uint64_t used_bytes = 0;
    for (uint32_t i = 0; i < card->memories.count; i++) {
        ZesMemoryState state = {.type = ZES_TYPE_MEMORY_STATE};
        if (api->memory_state(card->memories.at[i], &state) != 0)
            return;
        used_bytes += state.size_bytes - state.free_bytes;
    }
    if (card->memories.count > 0)
        g_atomic_int_set(&card->gpu->memory_mib, (int)(used_bytes >> 20));
}

static gboolean level_zero_read(gpointer state, guint index, Reading *reading)
{
    LevelZero *zero = state;
    LevelZeroCard *card = &g_array_index(zero->cards, LevelZeroCard, index);
    ZesCounter counter = {0};
    int status = zero->api.energy(card->domain, &counter);
    reading->count = counter.value;
    if (reading->time_ns - card->used_ns >= GPU_USE_PERIOD_NS) {
        card->used_ns = reading->time_ns;
        read_use(&zero->api, card);
    }
    return status == 0;
}

static void level_zero_close(gpointer state)
{
    g_array_unref(((LevelZero *)state)->cards);
    g_free(state);
}

const Source LEVEL_ZERO_SOURCE = {
    .name = "level-zero",
    .blocks = TRUE,
    .is_present = level_zero_is_present,
    .open = level_zero_open,
    .predict = level_zero_predict,
    .read = level_zero_read,
    .close = level_zero_close,
};
