/* A run's power over time, thinned to what a page can hold.
 *
 *     {"all": CURVE, "nodes": [CURVE with "name", ...]}       "nodes" only where there are several
 *     CURVE = {"step_s", "time_s", "components": {"cpu": [watts, ...]}, "peak_w": [watts, ...]}
 *
 * Each step has its mean, so areas are energies, and its peak, so no spike is lost.
 */
#pragma once

#include "runs/report/traces.h"

/* `room` is the part of a page that this run may fill, up to 1. */
json_t *power_curves(const StoredRun *run, double room, GError **error);
