/* A job's settings: the site's defaults, its own options, and its policy's pick. */
#pragma once

#include "cluster/cluster.h"

/* The order for a node whose report has asked for it. Nodes of one type all get the same settings.
 */
json_t *steer_job(Cluster *cluster, Job *job, const Member *member, const json_t *report);
