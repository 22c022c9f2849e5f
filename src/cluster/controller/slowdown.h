/* How running jobs fare under their caps, and the time that they are owed for it. */
#pragma once

#include "cluster/controller/cluster.h"

/* Accounts for the time since the last call, and stretches the limits of jobs that we have slowed.
 */
void slowdown_step(Cluster *cluster, double elapsed_s);

/* The time limit that its owner gave it, or NAN for none. */
double slowdown_limit_s(const ClusterJob *job);

/* The size that its limit and its work are counted at: the least that it asked for. */
int slowdown_asked_nodes(const ClusterJob *job);

/* Its speed on some nodes, where 1 is that at the asked size. */
double slowdown_size_speed(const ClusterJob *job, const PassModel *model, int nodes);
