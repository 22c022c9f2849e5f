/* The state of the cluster, for people and for Prometheus. */
#pragma once

#include "cluster/controller/cluster.h"

/* The document of `joulery budget --json`. */
json_t *status_budget(Cluster *cluster);

/* The document of `joulery power status --json`. */
json_t *status_nodes(const Cluster *cluster);

/* `data` is the cluster. */
char *status_metrics(gpointer data);
