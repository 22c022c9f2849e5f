/* The budget's part of an exchange with a node. `power` is that member of its report. */
#pragma once

#include "cluster/controller/cluster.h"

void grants_take_report(Cluster *cluster, ClusterNode *node, const json_t *power);

/* The lease for the reply, or NULL. It shortens `again_s` where the next report is urgent. */
json_t *grants_give(Cluster *cluster, ClusterNode *node, const json_t *power, double *again_s);
