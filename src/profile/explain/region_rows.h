/* The rows of a run's `regions`: states gathered by what they are and where in the source. */
#pragma once

#include "profile/explain/state_energy.h"
#include "profile/explain/symbols.h"

typedef struct {
    json_t *json;
    GArray *states; /* its own, and all inside them */
    GArray *own;    /* those that are in no row further in */
} RegionRow;

GPtrArray *region_rows_new(const StateEnergy *energy, Symbols *symbols);

/* The figures of some states for each interval that they touch: fork, work, barrier and so on. */
json_t *region_rows_intervals(const StateEnergy *energy, const GArray *states);
