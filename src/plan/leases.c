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

static double holdable_w(const Lessee *lessee, double power_w)
{
    return CLAMP(power_w, lessee->floor_w, lessee->peak_w);
}

/* What a holding comes to at some time, apart from any raised lease. */
static double base_w(const Lessee *lessee, const Holding *holding, double time_s)
{
    if (time_s >= holding->lowered_until_s)
        return holdable_w(lessee, holding->fallback_w);
    return holding->is_for_idling ? holding->lowered_w : holdable_w(lessee, holding->lowered_w);
}

static void charge(Leases *leases, Lessee *lessee, double now_s)
{
    const Holding *holding = &lessee->may_hold;
    double charge_w = MAX(base_w(lessee, holding, now_s),
                          base_w(lessee, holding, now_s + leases_horizon_s(leases)));
    if (now_s < holding->raised_until_s)
        charge_w = MAX(charge_w, holdable_w(lessee, holding->raised_w));
    double fallback_w = holdable_w(lessee, holding->fallback_w);
    for (int pool = lessee->rack;; pool = 0) {
        leases->pools[pool].charged_w += charge_w - lessee->charge_w;
        leases->pools[pool].fallbacks_w += fallback_w - lessee->fallback_charge_w;
        if (pool == 0)
            break;
    }
    lessee->charge_w = charge_w;
    lessee->fallback_charge_w = fallback_w;
}

void leases_sweep(Leases *leases, double now_s)
{
    for (int pool = 0; pool < leases->n_pools; pool++)
        leases->pools[pool].charged_w = leases->pools[pool].fallbacks_w = 0;
    for (guint i = 0; i < leases->lessees->len; i++) {
        Lessee *lessee = leases->lessees->pdata[i];
        lessee->charge_w = lessee->fallback_charge_w = 0;
        charge(leases, lessee, now_s);
    }
    leases->swept_s = now_s;
}

static Holding only_fallback(double fallback_w)
{
    return (Holding){0, -INFINITY, 0, -INFINITY, FALSE, fallback_w};
}

void leases_add(Leases *leases, Lessee *lessee, double now_s)
{
    lessee->may_hold = lessee->last = only_fallback(INFINITY);
    g_ptr_array_add(leases->lessees, lessee);
    charge(leases, lessee, now_s);
}

/* Others' raised leases may rely on this node's being lowered, so until those have ended it is
 * entitled to nothing. */
void leases_recover(Leases *leases, Lessee *lessee, double fallback_w, double until_s, double now_s)
{
    leases_add(leases, lessee, now_s);
    lessee->may_hold = (Holding){INFINITY, until_s + REACTION_S, 0, -INFINITY, FALSE, fallback_w};
    lessee->last = (Holding){0, -INFINITY, 0, until_s + REACTION_S, TRUE, 0};
    charge(leases, lessee, now_s);
}

void leases_acknowledge(Leases *leases, Lessee *lessee, guint64 id, double fallback_w, double now_s)
{
    if (id != 0 && id == lessee->last_id)
        lessee->may_hold = lessee->last;
    else
        lessee->may_hold.fallback_w = MAX(lessee->may_hold.fallback_w, fallback_w);
    charge(leases, lessee, now_s);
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
static void find_room(Leases *leases, const Lessee *lessee, double now_s, double *cap_w,
                      double *fallback_w)
{
    if (!(now_s - leases->swept_s < SWEEP_LIFE * leases->lease_s))
        leases_sweep(leases, now_s);
    const Pool *all = leases->pools, *rack = &leases->pools[lessee->rack];
    *cap_w = lessee->charge_w + SLACK_W +
             MIN(all->limit_w - all->charged_w, rack->limit_w - rack->charged_w);
    *fallback_w = lessee->fallback_charge_w + SLACK_W +
                  MIN(all->lowest_w - all->fallbacks_w, rack->lowest_w - rack->fallbacks_w);
}

/* What the last terms give a node from now on was counted when they were granted, so it can always
 * be given again. */
Terms leases_grant(Leases *leases, Lessee *lessee, double now_s)
{
    double room_w = 0, fallback_room_w = 0;
    find_room(leases, lessee, now_s, &room_w, &fallback_room_w);
    double cap_w = MIN(MIN(lessee->wanted_w, lessee->peak_w),
                       MAX(room_w, base_w(lessee, &lessee->last, now_s)));
    double fallback_w = holdable_w(
        lessee, MIN(lessee->wanted_fallback_w, MAX(fallback_room_w, lessee->last.fallback_w)));
    gboolean is_for_idling = cap_w < lessee->floor_w;
    if (is_for_idling && !(lessee->is_idle && cap_w == lessee->wanted_w))
        return (Terms){0};
    if (isinf(lessee->wanted_fallback_w) && MIN(cap_w, fallback_w) >= lessee->peak_w)
        cap_w = fallback_w = INFINITY;

    Terms terms = {++leases->last_id, cap_w, fallback_w, leases->lease_s, is_for_idling};
    Holding holding = only_fallback(fallback_w);
    if (cap_w < fallback_w) {
        terms.duration_s *= LEASES_LOWERED_FACTOR;
        holding =
            (Holding){0, -INFINITY, cap_w, now_s + terms.duration_s, is_for_idling, fallback_w};
    } else {
        holding.raised_w = cap_w;
        holding.raised_until_s = now_s + terms.duration_s + REACTION_S;
    }
    lessee->last = holding;
    lessee->last_id = terms.id;
    widen(&lessee->may_hold, &holding, now_s);
    charge(leases, lessee, now_s);
    return terms;
}

void leases_note_off(Leases *leases, Lessee *lessee, double power_w, double now_s)
{
    double until_s = now_s + LEASES_LOWERED_FACTOR * leases->lease_s;
    lessee->may_hold = (Holding){0, -INFINITY, power_w, until_s, TRUE, lessee->may_hold.fallback_w};
    lessee->last = (Holding){0, -INFINITY, power_w, until_s, TRUE, lessee->last.fallback_w};
    lessee->last_id = 0;
    charge(leases, lessee, now_s);
}

gboolean leases_note_boot(Leases *leases, Lessee *lessee, gboolean is_forced, double now_s)
{
    double room_w = 0, fallback_room_w = 0;
    find_room(leases, lessee, now_s, &room_w, &fallback_room_w);
    if (!is_forced && room_w < lessee->peak_w)
        return FALSE;
    lessee->may_hold =
        (Holding){INFINITY, INFINITY, 0, -INFINITY, FALSE, lessee->may_hold.fallback_w};
    lessee->last = only_fallback(lessee->last.fallback_w);
    lessee->last_id = 0;
    charge(leases, lessee, now_s);
    return TRUE;
}
