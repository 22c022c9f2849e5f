/* The budget and the nodes' fallbacks, on disk. A fallback is raised only once it is there, so a
 * restarted controller never expects too little of a node.
 *
 * `fallbacks_w` are those that are about to be granted, in the order of the members.
 */
#pragma once

#include "cluster/controller/cluster.h"

/* Takes up where an earlier controller left off. */
gboolean budget_state_open(Cluster *cluster, GError **error);

/* `fallbacks_w` may be NULL. */
gboolean budget_state_save(Cluster *cluster, const double *fallbacks_w, GError **error);

/* Saves what has changed, at most once in a report interval. */
void budget_state_keep(Cluster *cluster, const double *fallbacks_w);
