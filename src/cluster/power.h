/* The budget on the live cluster: what each node should get, and what it is granted. */
#pragma once

#include "cluster/cluster.h"

/* Takes up the budget and the nodes' fallbacks where an earlier controller left them. */
gboolean power_open(Cluster *cluster, GError **error);

/* Works out every node's wanted cap and fallback. */
void power_divide(Cluster *cluster);

/* `power` is that member of a report. */
void power_take_report(Cluster *cluster, Member *member, const json_t *power);

/* The lease for the reply, or NULL. It shortens `again_s` where the next report is urgent. */
json_t *power_grant(Cluster *cluster, Member *member, const json_t *power, double *again_s);

/* From text as charter_parse_budget takes it, or NULL for the configuration's. A budget that cannot
 * be held is refused, with the arithmetic. */
gboolean power_set_budget(Cluster *cluster, const char *text, GError **error);

/* Whether it has only just started, and some nodes have yet to report. */
gboolean power_is_meeting_nodes(const Cluster *cluster);

/* The budget at present, and the least that it is within the leases' horizon. */
double power_budget_w(const Cluster *cluster);
double power_limit_w(const Cluster *cluster);

/* What an idle node is allowed for. */
double power_idle_w(const Member *member);

/* The longest that a cut takes. */
double power_grace_s(const Cluster *cluster);
