/* A stand-in libze_loader.so.1, after Intel's zes_api.h. Each card has a package domain, which sees
 * half of its energy, before the card's own. Structures are written by their offsets there. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#include "state.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define FIELD(type, structure, offset) (*(type *)((char *)(structure) + (offset)))

enum {
    UNSUPPORTED = 0x78000003,
    DOMAIN_CARD = 1,
    DOMAIN_PACKAGE = 2,
    POWER_EXT_PROPERTIES = 0x28,
    MAX_CARDS = 16
};

typedef struct {
    char folder[32];
    int domain;
} Handle;

static Handle cards[MAX_CARDS][2];
static uint32_t card_count;

static int offer(Handle *first, uint32_t n, uint32_t stride, uint32_t *count, void **handles)
{
    if (*count == 0 || *count > n)
        *count = n;
    for (uint32_t i = 0; handles && i < *count; i++)
        handles[i] = first + (size_t)i * stride;
    return 0;
}

int zesInit(uint32_t flags)
{
    unsigned long long bus = 0;
    for (card_count = 0; card_count < MAX_CARDS; card_count++) {
        Handle *card = cards[card_count];
        snprintf(card->folder, sizeof card->folder, "emulator/level-zero/%u", card_count);
        card[1] = card[0];
        card[0].domain = DOMAIN_PACKAGE;
        card[1].domain = DOMAIN_CARD;
        if (state_read_number(card->folder, "bus", &bus) != 0)
            break;
    }
    return flags > 1 ? UNSUPPORTED : 0;
}

int zesDriverGet(uint32_t *count, void **handles)
{
    return offer(cards[0], 1, 1, count, handles);
}

int zesDeviceGet(void *driver, uint32_t *count, void **handles)
{
    return offer(driver, card_count, 2, count, handles);
}

int zesDeviceEnumPowerDomains(void *card, uint32_t *count, void **handles)
{
    return offer(card, 2, 1, count, handles);
}

int zesDeviceEnumEngineGroups(void *card, uint32_t *count, void **handles)
{
    return offer(card, 1, 1, count, handles);
}

int zesDevicePciGetProperties(Handle *card, void *properties)
{
    unsigned long long bus = 0;
    int error = state_read_number(card->folder, "bus", &bus);
    FIELD(uint32_t, properties, 20) = (uint32_t)bus;
    return error ? UNSUPPORTED : 0;
}

int zesPowerGetProperties(Handle *domain, void *properties)
{
    void *extension = FIELD(void *, properties, 8);
    if (extension && FIELD(int, extension, 0) == POWER_EXT_PROPERTIES)
        FIELD(int, extension, 16) = domain->domain;
    return 0;
}

static uint64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

int zesPowerGetEnergyCounter(Handle *domain, uint64_t *counter)
{
    unsigned long long energy_uj = 0;
    int error = state_read_number(domain->folder, "energy", &energy_uj);
    counter[0] = domain->domain == DOMAIN_CARD ? energy_uj : energy_uj / 2;
    counter[1] = now_us();
    return error ? UNSUPPORTED : 0;
}

int zesEngineGetProperties(Handle *engine, void *properties)
{
    FIELD(int, properties, 16) = 0; /* the group of all engines */
    return engine ? 0 : UNSUPPORTED;
}

int zesEngineGetActivity(Handle *engine, uint64_t *stats)
{
    unsigned long long percent = 0;
    int error = state_read_number(engine->folder, "busy", &percent);
    stats[1] = now_us();
    stats[0] = stats[1] * percent / 100;
    return error ? UNSUPPORTED : 0;
}
