#include "cluster/controller/grants.h"

#include <math.h>

/* A node's range wavers with what it cannot cap, so a fall smaller than this is not believed. */
#define STEADY_BELOW 0.95

/* A lease that frees more than this part of a node's charge is acknowledged at once. */
#define WORTH_HURRYING 0.02

static void steady(Cluster *cluster, double *known_w, double reported_w)
{
    if (reported_w <= *known_w && reported_w >= STEADY_BELOW * *known_w)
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
    if (!node->is_known)
        leased->floor_w = leased->peak_w = node->idle_w = 0;
    node->is_known = TRUE;
    node->is_booting = FALSE;
    node->heard_s = steady_s();
    node->power_w = json_get_number(power, "now_w");
    node->rest_w = json_get_number(power, "rest_w");
    steady(cluster, &leased->floor_w, json_get_number(power, "floor_w"));
    steady(cluster, &leased->peak_w, json_get_number(power, "peak_w"));
    steady(cluster, &node->idle_w, ceil(json_get_number(power, "idle_w")));
    /* A node that cannot cap reports its peak as its floor, and the two must stay together. */
    gboolean can_cap = json_get_number(power, "floor_w") < json_get_number(power, "peak_w");
    leased->floor_w = can_cap ? MIN(leased->floor_w, leased->peak_w) : leased->peak_w;

    double cap_w = json_get_number(power, "cap_w");
    double fallback_w = none_is_infinite(json_get_number(power, "fallback_w"));
    node->cap_w = cap_w > 0 ? cap_w : fallback_w;
    leases_acknowledge(&cluster->leases, leased, (guint64)json_get_number(power, "grant"),
                       fallback_w, node->heard_s);
}

json_t *grants_give(Cluster *cluster, ClusterNode *node, const json_t *power, double *again_s)
{
    LeasedNode *leased = &node->leased;
    double report_s = cluster->config->address.report_s, before_w = leased->charge_w;
    leased->is_idle = !cluster_node_is_working(node);
    /* What it wants has not been worked out since it came back, or since a job came to it. */
    if (cluster->binds && !cluster->config->is_advisory &&
        (isinf(leased->wanted_w) || (!leased->is_idle && leased->wanted_w < leased->floor_w))) {
        cluster->division.is_wanted = TRUE;
        *again_s = MIN(*again_s, report_s / 10);
        leased->wanted_w = leased->floor_w;
        leased->wanted_fallback_w = MIN(leased->wanted_fallback_w, leased->floor_w);
    }
    LeaseTerms terms = leases_grant(&cluster->leases, leased, steady_s());
    if (!leased->is_idle &&
        terms.cap_w < (1 - WORTH_HURRYING) * MIN(leased->wanted_w, leased->peak_w))
        *again_s = MIN(*again_s, report_s / (terms.id ? 3 : 10));
    if (!terms.id || (isinf(terms.cap_w) && json_get_number(power, "fallback_w") == 0))
        return NULL;
    if (MIN(terms.cap_w, leased->peak_w) < (1 - WORTH_HURRYING) * MIN(before_w, node->cap_w))
        *again_s = MIN(*again_s, report_s / 50);
    return json_pack("{sI sf sf sf sb}", "id", (json_int_t)terms.id, "cap_w",
                     isinf(terms.cap_w) ? 0 : terms.cap_w, "fallback_w",
                     isinf(terms.fallback_w) ? 0 : terms.fallback_w, "duration_s", terms.duration_s,
                     "is_for_idling", terms.is_for_idling);
}
