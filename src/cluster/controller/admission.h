/* The planner's decisions on the live queue: which jobs start, on how many nodes and at what caps.
 */
#pragma once

#include "cluster/controller/cluster.h"

/* Decides, and acts on it or, in advisory mode, logs it. */
void admission_decide(Cluster *cluster);
