/* Where the energy went, in words. */
#pragma once

#include "base/json.h"

/* The figures of the whole run that its regions are set against. */
typedef struct {
    double job_energy_j, time_s;
    gboolean cpu_is_estimated;
} RegionTotals;

/* An array of sentences about a summary's `regions`. */
json_t *findings_of(const json_t *regions, const RegionTotals *totals);
