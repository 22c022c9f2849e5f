/* Tracks how much caps slow running jobs, and extends their time limits to make up for it. */
#pragma once

#include "cluster/controller/cluster.h"

/* `elapsed_s` is the time since the last call. */
void slowdown_step(Cluster *cluster, double elapsed_s);

/* The rest need a job that is in Slurm's queue. */

/* The time limit before any extension. It is not finite if the job has none. */
double slowdown_limit_s(const ClusterJob *job);

/* The fewest nodes that the job asked for. Its time limit and its work refer to that size. */
int slowdown_asked_nodes(const ClusterJob *job);

/* The job's speed on this many nodes, relative to its speed on slowdown_asked_nodes. */
double slowdown_size_speed(const ClusterJob *job, const PassModel *model, int nodes);
