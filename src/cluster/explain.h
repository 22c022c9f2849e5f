#pragma once

#include "cluster/cluster.h"

/* Why a job waits, or why it has its size and cap: a sentence that goes on from "Job 12". */
char *explain_job(Cluster *cluster, const Job *job);
