/* Models of a job's speed on other numbers of nodes and under caps, for the planner. */
#pragma once

#include "cluster/controller/cluster.h"

typedef struct {
    PassModel pass;
    const char *origin; /* what it rests on, for `joulery budget --explain` */
} JobModel;

/* The site's profile for the job, or else a model fitted to its owner's runs with its tag. A job
 * with neither gets an empty model. Returns NULL if a fit is needed and `until_s` has passed. */
const JobModel *models_find(Cluster *cluster, const ClusterJob *job, double until_s);

/* Drops a fitted model, so that the next fit includes the tag's new runs. */
void models_forget(Cluster *cluster, uid_t uid, const char *tag);
