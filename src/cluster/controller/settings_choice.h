/* A job's settings: the site's defaults, its own options, and its policy's pick. */
#pragma once

#include "cluster/controller/cluster.h"

/* The order for a node whose report has asked for it. Nodes of one type all get the same settings.
 */
json_t *job_settings_choose(Cluster *cluster, ClusterJob *job, const ClusterNode *node,
                            const json_t *report);
