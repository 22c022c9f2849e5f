/* What a job's earlier runs say of its speed on other sizes and under caps. */
#pragma once

#include "cluster/controller/cluster.h"

typedef struct {
    PassModel pass;
    const char *origin; /* in words */
} JobModel;

/* From the site's profiles, else from its owner's runs of its tag. It knows nothing for a job with
 * neither. Where it has yet to be fitted and `until_s` has passed, it is NULL. */
const JobModel *models_find(Cluster *cluster, const ClusterJob *job, double until_s);

void models_forget(Cluster *cluster, uid_t uid, const char *tag);
