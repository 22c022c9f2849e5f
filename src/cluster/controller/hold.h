/* Holding jobs back in Slurm, and letting them go.
 *
 * While a budget binds, job_submit.lua gives each job that we plan a begin time some minutes ahead.
 * We push that back until the job is to start, so if we die, Slurm starts it by itself.
 */
#pragma once

#include "cluster/controller/cluster.h"

/* Tells job_submit.lua whether to hold jobs back, and renews or ends the holds. */
void hold_step(Cluster *cluster);

/* Whether a job has come since the last call. */
gboolean hold_has_arrival(const Cluster *cluster);

gboolean hold_is_ours(const ClusterJob *job);

/* What Slurm, or its owner, would keep it waiting for anyway; NULL if nothing. */
const char *hold_obstacle(const ClusterJob *job);

/* A size of 0 leaves the choice to Slurm. */
void hold_release(Cluster *cluster, ClusterJob *job, int size);

/* Whether it has been let go so recently that nodes and watts are kept for it. */
gboolean hold_expects_start(const ClusterJob *job);
