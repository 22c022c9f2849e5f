#include "cluster/controller/grants.h"

#include <math.h>

/* A node's floor and peak vary with the power that it cannot cap. A lower value is accepted only if
 * it is below this fraction of the known one. */
#define ACCEPT_BELOW 0.95

/* If a lease differs by more than this fraction from what the node held or should hold, the node
 * reports again early. */
#define URGENT_FRACTION 0.02

static void update_estimate(Cluster *cluster, double *known_w, double reported_w)
{
    if (reported_w <= *known_w && reported_w >= ACCEPT_BELOW * *known_w)
        return;
    *known_w = reported_w;
    cluster->division.is_wanted = TRUE;
}

static double none_is_infinite(double cap_w)
{
    return cap_w > 0 ? cap_w : INFINITY;
}

void grants_take_report(Cluster *cluster, ClusterNode *node, const json_t *power)
{
    LeasedNode *leased = &node->leased;
    cluster->division.is_wanted |= cluster_node_is_silent(cluster, node);
    if (!node->has_reported)
        leased->floor_w = leased->peak_w = node->idle_w = 0;
    node->has_reported = TRUE;
    node->is_booting = FALSE;
    node->reported_s = steady_s();
    node->power_w = json_get_number(power, "now_w");
    node->rest_w = json_get_number(power, "rest_w");
    update_estimate(cluster, &leased->floor_w, json_get_number(power, "floor_w"));
    update_estimate(cluster, &leased->peak_w, json_get_number(power, "peak_w"));
    update_estimate(cluster, &node->idle_w, ceil(json_get_number(power, "idle_w")));
    /* A node that cannot cap reports its peak as its floor, and the two must stay together. */
    gboolean can_cap = json_get_number(power, "floor_w") < json_get_number(power, "peak_w");
    leased->floor_w = can_cap ? MIN(leased->floor_w, leased->peak_w) : leased->peak_w;

    double cap_w = json_get_number(power, "cap_w");
    double fallback_w = none_is_infinite(json_get_number(power, "fallback_w"));
    node->cap_w = cap_w > 0 ? cap_w : fallback_w;
    leases_acknowledge(&cluster->leases, leased, (guint64)json_get_number(power, "grant"),
                       fallback_w, node->reported_s);
}

json_t *grants_give(Cluster *cluster, ClusterNode *node, const json_t *power, double *again_s)
{
    LeasedNode *leased = &node->leased;
    double report_s = cluster->config->address.report_s, before_w = leased->charge_w;
    leased->is_idle = !cluster_node_is_working(node);
    /* The budget has not been divided since the node came back or got a job. Until it is, the node
     * gets its floor. */
    if (cluster->binds && !cluster->config->is_advisory &&
        (isinf(leased->wanted_w) || (!leased->is_idle && leased->wanted_w < leased->floor_w))) {
        cluster->division.is_wanted = TRUE;
        *again_s = MIN(*again_s, report_s / 10);
        leased->wanted_w = leased->floor_w;
        leased->wanted_fallback_w = MIN(leased->wanted_fallback_w, leased->floor_w);
    }
    LeaseTerms terms = leases_grant(&cluster->leases, leased, steady_s());
    if (!leased->is_idle &&
        terms.cap_w < (1 - URGENT_FRACTION) * MIN(leased->wanted_w, leased->peak_w))
        *again_s = MIN(*again_s, report_s / (terms.id ? 3 : 10));
    if (!terms.id || (isinf(terms.cap_w) && json_get_number(power, "fallback_w") == 0))
        return NULL;
    if (MIN(terms.cap_w, leased->peak_w) < (1 - URGENT_FRACTION) * MIN(before_w, node->cap_w))
        *again_s = MIN(*again_s, report_s / 50);
    return json_pack("{sI sf sf sf sb}", "id", (json_int_t)terms.id, "cap_w",
                     isinf(terms.cap_w) ? 0 : terms.cap_w, "fallback_w",
                     isinf(terms.fallback_w) ? 0 : terms.fallback_w, "duration_s", terms.duration_s,
                     "is_for_idling", terms.is_for_idling);
}
