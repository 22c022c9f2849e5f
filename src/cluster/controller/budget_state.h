/* budget.json, which keeps the budget and the nodes' fallback caps across restarts. A fallback cap
 * is raised only after it has been saved, so a restarted controller never underestimates a node.
 *
 * `fallbacks_w` has the fallback caps that are about to be granted, in the order of FOR_EACH_NODE.
 */
#pragma once

#include "cluster/controller/cluster.h"

/* Restores what a previous controller saved, if anything. */
gboolean budget_state_open(Cluster *cluster, GError **error);

/* `fallbacks_w` may be NULL. */
gboolean budget_state_save(Cluster *cluster, const double *fallbacks_w, GError **error);

/* Saves the state if it has changed, at most once per report interval. */
void budget_state_save_if_changed(Cluster *cluster, const double *fallbacks_w);
