/* A model's power, offered to the meter as the counter that a sensor would have. */
#pragma once

#include "meter/sensors/source.h"

/* Models are read at least this often, whatever else is. */
#define MODELLED_PERIOD_NS NS_PER_S

typedef struct {
    int64_t awake_ns;
    double energy_uj;
} Modelled;

static inline Channel modelled_channel(const char *name, const char *part, double low, double high)
{
    return (Channel){.name = name,
                     .source = "model",
                     .part = part,
                     .is_estimate = TRUE,
                     .low = low,
                     .high = high,
                     .period_ns = MODELLED_PERIOD_NS,
                     .unit_uj = 1,
                     .max_w = 1e6};
}

/* The seconds that the machine has been awake since the last call; 0 at the first. */
static inline double modelled_lap_s(Modelled *modelled)
{
    int64_t before_ns = modelled->awake_ns;
    modelled->awake_ns = clock_awake_ns();
    return before_ns ? ns_to_s(modelled->awake_ns - before_ns) : 0;
}

static inline void modelled_add(Modelled *modelled, double energy_j, Reading *reading)
{
    modelled->energy_uj += energy_j * 1e6;
    reading->count = (uint64_t)modelled->energy_uj;
}
