/* From channels to components, which never overlap and add up to the machine's total.
 *
 * `other` is what the container leaves. Where it leaves too little for the estimates inside it,
 * they shrink to fit, because a measured total is worth more than they are.
 */
#pragma once

#include "meter/channel.h"

/* The components' energy, from each channel's over any stretch of time. */
void breakdown_split(const GArray *channels, const double *totals_uj,
                     double components_uj[N_COMPONENTS]);

typedef struct {
    Total components[N_COMPONENTS];
    Total machine;
    double shortfall_uj; /* by how much the sensors within the container surely exceed it */
} Breakdown;

/* The same, with bases and ranges. */
Breakdown breakdown_of(const GArray *channels, const Total *totals);
