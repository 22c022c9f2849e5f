/* Which rack each node is in. The file is Slurm's topology.conf, whose leaf switches or blocks are
 * the racks; or lines like "rack1: n[01-16]"; or a table with the columns rack and node. */
#pragma once

#include <glib.h>

/* A table from nodes' names to racks'. Without a path it is Slurm's own file, or empty. */
GHashTable *topology_read(const char *path, GError **error);
