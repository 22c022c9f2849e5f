/* The budget on the live cluster, and what each node should get of it. */
#pragma once

#include "cluster/controller/cluster.h"

/* Works out every node's wanted cap and fallback. */
void power_divide(Cluster *cluster);

/* From text as controller_config_parse_budget takes it, or NULL for the configuration's. A budget
 * that cannot be held is refused, with the arithmetic. */
gboolean power_set_budget(Cluster *cluster, const char *text, GError **error);

/* Whether it has only just started, and some nodes have yet to report. */
gboolean power_is_meeting_nodes(const Cluster *cluster);

/* The budget at present, and the least that it is within the leases' horizon. */
double power_budget_w(const Cluster *cluster);
double power_limit_w(const Cluster *cluster);

/* Why a node could not boot while all the others work at their lowest caps, or NULL. */
char *power_find_boot_shortfall(const Cluster *cluster);

/* What an idle node is allowed for. */
double power_idle_w(const ClusterNode *node);

/* The longest that a cut takes. */
double power_grace_s(const Cluster *cluster);
