/* The node's energy and settings, as a text file for Prometheus's node_exporter. */
#pragma once

#include "control/monitor.h"
#include "control/panel.h"

gboolean metrics_write(const char *path, const Monitor *monitor, const Panel *panel,
                       GError **error);
