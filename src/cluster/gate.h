/* Holding jobs back in Slurm, and letting them go.
 *
 * While a budget binds, job_submit.lua gives each job that we plan a begin time some minutes ahead.
 * We push that back until the job is to start, so if we die, Slurm starts it by itself.
 */
#pragma once

#include "cluster/cluster.h"

/* Tells job_submit.lua whether to hold jobs back, and renews or ends the holds. */
void gate_step(Cluster *cluster);

/* Whether a job has come since the last call. */
gboolean gate_has_arrival(const Cluster *cluster);

gboolean gate_holds(const Job *job);

/* What Slurm, or its owner, would keep it waiting for anyway; NULL if nothing. */
const char *gate_obstacle(const Job *job);

/* A size of 0 leaves the choice to Slurm. */
void gate_release(Cluster *cluster, Job *job, int size);

/* Whether it has been let go so recently that nodes and watts are kept for it. */
gboolean gate_expects(const Job *job);
