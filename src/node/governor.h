/* The control loops that set power caps: one divides a node's budget among its devices, and the
 * other makes caps follow the load. They only set layers (knob_set.h), and the caller commits
 * them. */
#pragma once

#include "node/cpu_load.h"
#include "node/knobs/knob_set.h"
#include "node/monitor.h"

#define GOVERNOR_PERIOD_NS (100 * NS_PER_MS)

/* The fraction of a budget that is held back as a safety margin. */
#define GOVERNOR_MARGIN 0.005

typedef struct {
    KnobSet *knob_set;
    Monitor *monitor;
    Sysroot *root;
    double budget_w; /* 0 for none */
    gboolean is_proportional;

    double rest_w;         /* the recent peak power of everything that is not capped */
    double metered_rest_w; /* its peak over minutes, kept for when the node's meter goes */
    CpuLoad load;
} Governor;

typedef struct {
    double least_w, most_w; /* the sums of the devices' lowest and highest caps */
    double rest_w;
    gboolean has_locked; /* a processor's limit, which `rest_w` then includes in full */
} GovernorReach;

/* FALSE if no device can be governed. The monitor must be running. */
gboolean governor_reach(Governor *governor, GovernorReach *reach);

/* Sets the layers for the next period, or clears those that are no longer wanted. */
void governor_step(Governor *governor);
