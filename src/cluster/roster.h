/* Keeps the jobs and the nodes in step with Slurm. */
#pragma once

#include "cluster/cluster.h"

/* Starts a poll of everything, or of the jobs that were asked about, if one is due. */
void roster_poll(Cluster *cluster);

void roster_look_up(Cluster *cluster, const Job *job);

/* For a record whose job Slurm no longer lists: has its labels fetched from the accounting. */
void roster_recall(Cluster *cluster, const char *job_id);

/* Gives each node to one of the jobs that run on it. */
void roster_assign(Cluster *cluster);
