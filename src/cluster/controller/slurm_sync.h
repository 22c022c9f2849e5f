/* Keeps the jobs and the nodes in step with Slurm. */
#pragma once

#include "cluster/controller/cluster.h"

/* Starts a poll of everything, or of the jobs that were asked about, if one is due. */
void slurm_sync_poll(Cluster *cluster);

void slurm_sync_look_up(Cluster *cluster, const ClusterJob *job);

/* For a record whose job Slurm no longer lists: has its labels fetched from the accounting. */
void slurm_sync_recall(Cluster *cluster, const char *job_id);

/* Gives each node to one of the jobs that run on it. */
void slurm_sync_assign(Cluster *cluster);
