/* The cluster's energy outside its jobs: idle nodes, sleeping ones, and gaps. */
#pragma once

#include "cluster/controller/cluster.h"

/* Restores the nodes' counters from the accounting database. */
gboolean totals_open(Cluster *cluster, GError **error);

/* Adds the energy since the node's last report. `meter` is that member of its report. */
void totals_take_meter(Cluster *cluster, ClusterNode *node, const json_t *meter);

/* Writes the totals so far to the accounting database. */
void totals_flush(Cluster *cluster);
