/* Runs the planner on Slurm's queue, to decide which jobs start, on how many nodes and at what
 * caps. */
#pragma once

#include "cluster/controller/cluster.h"

/* Makes one decision and carries it out. In advisory mode, it only logs what it would do. */
void admission_decide(Cluster *cluster);
