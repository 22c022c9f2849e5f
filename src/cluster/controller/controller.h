/* The cluster controller. It stores the nodes' job records, chooses jobs' settings, suspends idle
 * nodes and enforces the power budget. It keeps no queue of its own, and after a restart it
 * rebuilds its state from Slurm and the nodes. */
#pragma once

#include <glib.h>

/* Runs until SIGTERM or SIGINT. */
gboolean controller_run(gboolean is_advisory, GError **error);
