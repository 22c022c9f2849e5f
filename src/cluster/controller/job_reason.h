#pragma once

#include "cluster/controller/cluster.h"

/* Why a job waits, or why it has its size and cap: a sentence that goes on from "Job 12". */
char *job_reason(Cluster *cluster, const ClusterJob *job);
