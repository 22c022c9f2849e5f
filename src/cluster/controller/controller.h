/* The controller: it files the nodes' records, chooses jobs' settings, puts idle nodes to sleep and
 * holds the budget. It keeps no queue of its own, and recovers from Slurm and the nodes. */
#pragma once

#include <glib.h>

/* Runs until SIGTERM or SIGINT. */
gboolean controller_run(gboolean is_advisory, GError **error);
