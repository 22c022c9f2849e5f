/* Chooses a job's clocks and caps from the site's defaults, the job's options and its policy. */
#pragma once

#include "cluster/controller/cluster.h"

/* The command that gives a job its settings on a node. All nodes of one type get the same. */
json_t *job_settings_choose(Cluster *cluster, ClusterJob *job, const ClusterNode *node,
                            const json_t *report);
