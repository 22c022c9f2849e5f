#include "cluster/grants.h"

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

void grants_take_report(Cluster *cluster, Member *member, const json_t *power)
{
    Lessee *lessee = &member->lessee;
    cluster->division.is_wanted |= member_is_silent(cluster, member);
    if (!member->is_known)
        lessee->floor_w = lessee->peak_w = member->idle_w = 0;
    member->is_known = TRUE;
    member->is_booting = FALSE;
    member->heard_s = steady_s();
    member->power_w = json_get_number(power, "now_w");
    member->rest_w = json_get_number(power, "rest_w");
    steady(cluster, &lessee->floor_w, json_get_number(power, "floor_w"));
    steady(cluster, &lessee->peak_w, json_get_number(power, "peak_w"));
    steady(cluster, &member->idle_w, ceil(json_get_number(power, "idle_w")));
    lessee->floor_w = MIN(lessee->floor_w, lessee->peak_w);

    double cap_w = json_get_number(power, "cap_w");
    double fallback_w = none_is_infinite(json_get_number(power, "fallback_w"));
    member->cap_w = cap_w > 0 ? cap_w : fallback_w;
    leases_acknowledge(&cluster->leases, lessee, (guint64)json_get_number(power, "grant"),
                       fallback_w, member->heard_s);
}

json_t *grants_give(Cluster *cluster, Member *member, const json_t *power, double *again_s)
{
    Lessee *lessee = &member->lessee;
    double report_s = cluster->charter->address.report_s, before_w = lessee->charge_w;
    lessee->is_idle = !member_is_working(member);
    /* What it wants has not been worked out since it came back, or since a job came to it. */
    if (cluster->binds && !cluster->charter->is_advisory &&
        (isinf(lessee->wanted_w) || (!lessee->is_idle && lessee->wanted_w < lessee->floor_w))) {
        cluster->division.is_wanted = TRUE;
        *again_s = MIN(*again_s, report_s / 10);
        lessee->wanted_w = lessee->floor_w;
        lessee->wanted_fallback_w = MIN(lessee->wanted_fallback_w, lessee->floor_w);
    }
    Terms terms = leases_grant(&cluster->leases, lessee, steady_s());
    if (!lessee->is_idle &&
        terms.cap_w < (1 - WORTH_HURRYING) * MIN(lessee->wanted_w, lessee->peak_w))
        *again_s = MIN(*again_s, report_s / (terms.id ? 3 : 10));
    if (!terms.id || (isinf(terms.cap_w) && json_get_number(power, "fallback_w") == 0))
        return NULL;
    if (MIN(terms.cap_w, lessee->peak_w) < (1 - WORTH_HURRYING) * MIN(before_w, member->cap_w))
        *again_s = MIN(*again_s, report_s / 50);
    return json_pack("{sI sf sf sf sb}", "id", (json_int_t)terms.id, "cap_w",
                     isinf(terms.cap_w) ? 0 : terms.cap_w, "fallback_w",
                     isinf(terms.fallback_w) ? 0 : terms.fallback_w, "duration_s", terms.duration_s,
                     "is_for_idling", terms.is_for_idling);
}
