/* A node's channels as the gauges that regions are charged from.
 *
 * Each socket's counter updates at its own moments, so each is a gauge. The other components are
 * one gauge each, and the cores and the packages are details.
 */
#pragma once

#include "base/json.h"
#include "meter/accumulator.h"
#include "profile/profile.h"

typedef struct {
    GArray *list;    /* of Gauge */
    GArray *totals;  /* a GaugeTotal for each */
    GArray *sources; /* of those that are channels, which come first */
} Gauges;

Gauges *gauges_new(const GArray *channels);
void gauges_free(Gauges *gauges);

/* Brings the totals up to the accumulator's latest sample. */
void gauges_read(Gauges *gauges, const Accumulator *accumulator);

/* Sets their ranges from the components of a finished record. */
void gauges_set_ranges(Gauges *gauges, const json_t *record);
