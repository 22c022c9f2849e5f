/* The loops that set caps from what the node is doing: one budget for all its devices, and caps
 * that follow the load. They set layers, and the caller commits. */
#pragma once

#include "control/monitor.h"
#include "control/panel.h"

#define GOVERNOR_PERIOD_NS (100 * NS_PER_MS)

typedef struct {
    Panel *panel;
    Monitor *monitor;
    Sysroot *root;
    double budget_w; /* 0 for none */
    gboolean is_proportional;

    double rest_w;     /* what the node draws beside the devices that we cap: its recent peak */
    GArray *cpu_ticks; /* each CPU's busy and total time, at the last step */
} Governor;

/* The least budget that could be held now, and the parts that it is made of. FALSE if no device can
 * be governed. The monitor must be running. */
gboolean governor_least_w(Governor *governor, double *devices_w, double *rest_w);

/* Sets the layers for the next period, or clears those that are no longer wanted. */
void governor_step(Governor *governor);

/* The busy part of the busiest CPU since the last call; 1 if that is not known. */
double governor_busiest_cpu(Governor *governor);
