/* From channels to components, which never overlap and add up to the machine's total.
 *
 * The container is the outermost meter, such as a node's BMC. `other` is its energy less the
 * components inside it. If those include estimates and exceed it, the estimates are scaled down,
 * because a measured total is more reliable.
 */
#pragma once

#include "meter/channel.h"

/* The components' energy, from each channel's over any stretch of time. */
void breakdown_split(const GArray *channels, const double *totals_uj,
                     double components_uj[N_COMPONENTS]);

typedef struct {
    Total components[N_COMPONENTS];
    Total machine;
    double shortfall_uj; /* the least by which the sensors inside the container exceed it */
} Breakdown;

/* The same, with bases and ranges. */
Breakdown breakdown_of(const GArray *channels, const Total *totals);
