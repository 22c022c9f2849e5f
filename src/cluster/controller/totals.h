/* The cluster's energy outside its jobs: idle nodes, sleeping ones, and gaps. */
#pragma once

#include "cluster/controller/cluster.h"

/* Takes up the nodes' counters where the books left them. */
gboolean totals_open(Cluster *cluster, GError **error);

void totals_take_meter(Cluster *cluster, ClusterNode *node, const json_t *meter);

/* Hands what has come in to the books. */
void totals_flush(Cluster *cluster);
