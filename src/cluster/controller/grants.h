/* The power figures in a node's report, and the lease in the reply to it. `power` is the member of
 * that name in the report. */
#pragma once

#include "cluster/controller/cluster.h"

void grants_take_report(Cluster *cluster, ClusterNode *node, const json_t *power);

/* The lease for the reply, or NULL. It shortens `again_s` if the next report is urgent. */
json_t *grants_give(Cluster *cluster, ClusterNode *node, const json_t *power, double *again_s);
