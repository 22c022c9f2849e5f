/* The cluster's power budget, and its division among the nodes. */
#pragma once

#include "cluster/controller/cluster.h"

/* Computes the cap and the fallback cap that each node's next lease should have. */
void power_divide(Cluster *cluster);

/* Takes text as controller_config_parse_budget does, or NULL for the budget in joulery.conf. A
 * budget below the sum of the nodes' lowest caps is refused, and the error shows that sum. */
gboolean power_set_budget(Cluster *cluster, const char *text, GError **error);

/* Whether the controller has only just started, and some nodes have yet to report. */
gboolean power_awaits_first_reports(const Cluster *cluster);

/* The budget at this moment. */
double power_budget_w(const Cluster *cluster);

/* The lowest budget from now until a lease that is granted now has expired. */
double power_limit_w(const Cluster *cluster);

/* Why a node could not boot while all the others work at their lowest caps, or NULL. */
char *power_find_boot_shortfall(const Cluster *cluster);

/* The power that the budget sets aside for the node while it is idle. */
double power_idle_w(const ClusterNode *node);

/* The longest that the nodes can take to comply with a lower budget. */
double power_grace_s(const Cluster *cluster);
