/* Holding pending jobs in Slurm until the planner starts them.
 *
 * While a budget binds, job_submit.lua gives each job that we plan a begin time some minutes ahead.
 * The controller keeps postponing that time until it releases the job. So if the controller dies,
 * the hold expires and Slurm starts the job by itself.
 */
#pragma once

#include "cluster/controller/cluster.h"

/* Tells job_submit.lua whether to hold new jobs, and renews or ends the present holds. */
void hold_step(Cluster *cluster);

/* Whether job_submit.lua has held a new job since the last call. */
gboolean hold_has_arrival(const Cluster *cluster);

/* Whether the job is pending and held for the planner. */
gboolean hold_is_ours(const ClusterJob *job);

/* Why a job in Slurm's queue would have to wait even if we released it, or NULL. */
const char *hold_obstacle(const ClusterJob *job);

/* Releases a pending job to run on `size` nodes. A size of 0 leaves the choice to Slurm. */
void hold_release(Cluster *cluster, ClusterJob *job, int size);

/* Whether it was released so recently that nodes and power are still set aside for it. */
gboolean hold_expects_start(const ClusterJob *job);
