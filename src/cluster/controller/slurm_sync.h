/* Keeps the controller's jobs and nodes in step with Slurm, by polling squeue and sinfo. */
#pragma once

#include "cluster/controller/cluster.h"

/* Starts a full poll if one is due, or else a poll of the jobs from slurm_sync_look_up. */
void slurm_sync_poll(Cluster *cluster);

/* Has one job polled without waiting for the next full poll. */
void slurm_sync_look_up(Cluster *cluster, const ClusterJob *job);

/* Fetches from sacct the labels of a job that squeue no longer lists. */
void slurm_sync_recall(Cluster *cluster, const char *job_id);
