#pragma once

#include "cluster/controller/cluster.h"

/* Why a job waits, or why it has its size and cap: the rest of a sentence that starts "Job 12".
 * The job must be in Slurm's queue. */
char *job_reason(Cluster *cluster, const ClusterJob *job);
