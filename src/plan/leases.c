#include "plan/leases.h"

#include <math.h>

/* A node takes this long to notice that a lease has ended and to lower its caps. */
#define REACTION_S 0.5

/* Charges stay valid for this part of a lease after a sweep. */
#define SWEEP_LIFE 0.1

#define SLACK_W 1e-6

double leases_horizon_s(const Leases *leases)
{
    return leases->lease_s * (1 + SWEEP_LIFE) + REACTION_S;
}

static double holdable_w(const LeasedNode *leased, double power_w)
{
    return CLAMP(power_w, leased->floor_w, leased->peak_w);
}

/* The most that a node may hold at some time, not counting any raised lease. */
static double base_w(const LeasedNode *leased, const Holding *holding, double time_s)
{
    if (time_s >= holding->lowered_until_s)
        return holdable_w(leased, holding->fallback_w);
    return holding->is_for_idling ? holding->lowered_w : holdable_w(leased, holding->lowered_w);
}

static void charge(Leases *leases, LeasedNode *leased, double now_s)
{
    const Holding *holding = &leased->may_hold;
    double charge_w = MAX(base_w(leased, holding, now_s),
                          base_w(leased, holding, now_s + leases_horizon_s(leases)));
    if (now_s < holding->raised_until_s)
        charge_w = MAX(charge_w, holdable_w(leased, holding->raised_w));
    double fallback_w = holdable_w(leased, holding->fallback_w);
    for (int pool = leased->rack;; pool = 0) {
        leases->pools[pool].charged_w += charge_w - leased->charge_w;
        leases->pools[pool].fallbacks_w += fallback_w - leased->fallback_charge_w;
        if (pool == 0)
            break;
    }
    leased->charge_w = charge_w;
    leased->fallback_charge_w = fallback_w;
}

void leases_sweep(Leases *leases, double now_s)
{
    for (int pool = 0; pool < leases->n_pools; pool++)
        leases->pools[pool].charged_w = leases->pools[pool].fallbacks_w = 0;
    for (guint i = 0; i < leases->nodes->len; i++) {
        LeasedNode *leased = leases->nodes->pdata[i];
        leased->charge_w = leased->fallback_charge_w = 0;
        charge(leases, leased, now_s);
    }
    leases->swept_s = now_s;
}

static Holding only_fallback(double fallback_w)
{
    return (Holding){.raised_w = 0,
                     .raised_until_s = -INFINITY,
                     .lowered_w = 0,
                     .lowered_until_s = -INFINITY,
                     .is_for_idling = FALSE,
                     .fallback_w = fallback_w};
}

void leases_add(Leases *leases, LeasedNode *leased, double now_s)
{
    leased->may_hold = leased->last = only_fallback(INFINITY);
    g_ptr_array_add(leases->nodes, leased);
    charge(leases, leased, now_s);
}

/* Other nodes' raised leases may rely on this node's lowered one. So it gets no more until those
 * have ended. */
void leases_recover(Leases *leases, LeasedNode *leased, double fallback_w, double until_s,
                    double now_s)
{
    leases_add(leases, leased, now_s);
    leased->may_hold = (Holding){.raised_w = INFINITY,
                                 .raised_until_s = until_s + REACTION_S,
                                 .lowered_w = 0,
                                 .lowered_until_s = -INFINITY,
                                 .is_for_idling = FALSE,
                                 .fallback_w = fallback_w};
    leased->last = (Holding){.raised_w = 0,
                             .raised_until_s = -INFINITY,
                             .lowered_w = 0,
                             .lowered_until_s = until_s + REACTION_S,
                             .is_for_idling = TRUE,
                             .fallback_w = 0};
    charge(leases, leased, now_s);
}

void leases_acknowledge(Leases *leases, LeasedNode *leased, guint64 id, double fallback_w,
                        double now_s)
{
    if (id != 0 && id == leased->last_id)
        leased->may_hold = leased->last;
    else
        leased->may_hold.fallback_w = MAX(leased->may_hold.fallback_w, fallback_w);
    charge(leases, leased, now_s);
}

static void widen(Holding *holding, const Holding *other, double now_s)
{
    holding->raised_w =
        MAX(now_s < holding->raised_until_s ? holding->raised_w : 0, other->raised_w);
    holding->raised_until_s = MAX(holding->raised_until_s, other->raised_until_s);
    holding->lowered_w = MAX(holding->lowered_w, other->lowered_w);
    holding->lowered_until_s = MIN(holding->lowered_until_s, other->lowered_until_s);
    holding->is_for_idling &= other->is_for_idling;
    holding->fallback_w = MAX(holding->fallback_w, other->fallback_w);
}

/* The most that its charge, and its fallback, could be without passing a budget. */
static void find_room(Leases *leases, const LeasedNode *leased, double now_s, double *cap_w,
                      double *fallback_w)
{
    if (!(now_s - leases->swept_s < SWEEP_LIFE * leases->lease_s))
        leases_sweep(leases, now_s);
    const PowerPool *all = leases->pools, *rack = &leases->pools[leased->rack];
    *cap_w = leased->charge_w + SLACK_W +
             MIN(all->limit_w - all->charged_w, rack->limit_w - rack->charged_w);
    *fallback_w = leased->fallback_charge_w + SLACK_W +
                  MIN(all->lowest_w - all->fallbacks_w, rack->lowest_w - rack->fallbacks_w);
}

/* The node's last terms were already charged when they were granted, so renewing them is always
 * safe. */
LeaseTerms leases_grant(Leases *leases, LeasedNode *leased, double now_s)
{
    double room_w = 0, fallback_room_w = 0;
    find_room(leases, leased, now_s, &room_w, &fallback_room_w);
    double cap_w = MIN(MIN(leased->wanted_w, leased->peak_w),
                       MAX(room_w, base_w(leased, &leased->last, now_s)));
    double fallback_w = holdable_w(
        leased, MIN(leased->wanted_fallback_w, MAX(fallback_room_w, leased->last.fallback_w)));
    gboolean is_for_idling = cap_w < leased->floor_w;
    if (is_for_idling && !(leased->is_idle && cap_w == leased->wanted_w))
        return (LeaseTerms){0};
    if (isinf(leased->wanted_fallback_w) && MIN(cap_w, fallback_w) >= leased->peak_w)
        cap_w = fallback_w = INFINITY;

    LeaseTerms terms = {.id = ++leases->last_id,
                        .cap_w = cap_w,
                        .fallback_w = fallback_w,
                        .duration_s = leases->lease_s,
                        .is_for_idling = is_for_idling};
    Holding holding = only_fallback(fallback_w);
    if (cap_w < fallback_w) {
        terms.duration_s *= LEASES_LOWERED_FACTOR;
        holding = (Holding){.raised_w = 0,
                            .raised_until_s = -INFINITY,
                            .lowered_w = cap_w,
                            .lowered_until_s = now_s + terms.duration_s,
                            .is_for_idling = is_for_idling,
                            .fallback_w = fallback_w};
    } else {
        holding.raised_w = cap_w;
        holding.raised_until_s = now_s + terms.duration_s + REACTION_S;
    }
    leased->last = holding;
    leased->last_id = terms.id;
    widen(&leased->may_hold, &holding, now_s);
    charge(leases, leased, now_s);
    return terms;
}

void leases_note_off(Leases *leases, LeasedNode *leased, double power_w, double now_s)
{
    double until_s = now_s + LEASES_LOWERED_FACTOR * leases->lease_s;
    leased->may_hold = (Holding){.raised_w = 0,
                                 .raised_until_s = -INFINITY,
                                 .lowered_w = power_w,
                                 .lowered_until_s = until_s,
                                 .is_for_idling = TRUE,
                                 .fallback_w = leased->may_hold.fallback_w};
    leased->last = (Holding){.raised_w = 0,
                             .raised_until_s = -INFINITY,
                             .lowered_w = power_w,
                             .lowered_until_s = until_s,
                             .is_for_idling = TRUE,
                             .fallback_w = leased->last.fallback_w};
    leased->last_id = 0;
    charge(leases, leased, now_s);
}

gboolean leases_note_boot(Leases *leases, LeasedNode *leased, gboolean is_forced, double now_s)
{
    double room_w = 0, fallback_room_w = 0;
    find_room(leases, leased, now_s, &room_w, &fallback_room_w);
    if (!is_forced && room_w < leased->peak_w)
        return FALSE;
    leased->may_hold = (Holding){.raised_w = INFINITY,
                                 .raised_until_s = INFINITY,
                                 .lowered_w = 0,
                                 .lowered_until_s = -INFINITY,
                                 .is_for_idling = FALSE,
                                 .fallback_w = leased->may_hold.fallback_w};
    leased->last = only_fallback(leased->last.fallback_w);
    leased->last_id = 0;
    charge(leases, leased, now_s);
    return TRUE;
}
