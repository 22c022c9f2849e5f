/* The node's energy and settings, as a text file for Prometheus's node_exporter. */
#pragma once

#include "node/knobs/knob_set.h"
#include "node/monitor.h"

gboolean metrics_write(const char *path, const Monitor *monitor, const KnobSet *knob_set,
                       GError **error);
