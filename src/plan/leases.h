/* The state of a power budget that is handed out as leases. It holds at every future instant,
 * whichever messages are lost from now on:
 *
 * - A node without a lease goes to its fallback, and the fallbacks fit the lowest budget.
 * - A lease above the fallback lasts `lease_s`, and one below it three times as long.
 * - A node is charged the most that it may hold while any raised lease could last, by the lease
 *   that it has acknowledged and all sent since. Nothing is raised unless the charges fit.
 *
 * When a node reports:
 *
 *     leases_acknowledge(leases, node, held_id, held_fallback_w, now_s);
 *     LeaseTerms terms = leases_grant(leases, node, now_s);   and reply with them
 *
 * The node must take only the reply to its latest report. It counts a raised lease from when it
 * sent the report, and a lowered one from when the reply came.
 */
#pragma once

#include <glib.h>

#define LEASES_LOWERED_FACTOR 3

/* The most that a node may be holding, over time. INFINITY is no cap. */
typedef struct {
    double raised_w, raised_until_s;
    double lowered_w, lowered_until_s;
    gboolean
        is_for_idling; /* lowered_w holds because no job may start, so it can be below the floor */
    double fallback_w;
} Holding;

typedef struct {
    /* The caller's. */
    int rack;               /* an index into the pools; 0 for none */
    double floor_w, peak_w; /* the lowest and the highest cap that it can hold with a job */
    double wanted_w, wanted_fallback_w;
    gboolean is_idle;

    Holding may_hold, last;
    guint64 last_id;
    double charge_w, fallback_charge_w;
} LeasedNode;

typedef struct {
    double limit_w;  /* the caller's: the least that the budget will be over the horizon */
    double lowest_w; /* the caller's: the least that it is ever scheduled to be */
    double charged_w, fallbacks_w;
} PowerPool;

typedef struct {
    double lease_s;
    GPtrArray *nodes;
    PowerPool *pools; /* the cluster, and then its racks */
    int n_pools;
    guint64 last_id; /* start it above any that an earlier controller can have used */
    double swept_s;
} Leases;

typedef struct {
    guint64 id;               /* 0 where nothing can be granted */
    double cap_w, fallback_w; /* both INFINITY for no cap */
    double duration_s;
    gboolean is_for_idling;
} LeaseTerms;

/* How far ahead the charges look. */
double leases_horizon_s(const Leases *leases);

/* Takes in a node that holds no lease and has no cap. */
void leases_add(Leases *leases, LeasedNode *leased, double now_s);

/* Takes in a node that may hold any lease of an earlier controller's, which ends by `until_s`, and
 * then at most this fallback. */
void leases_recover(Leases *leases, LeasedNode *leased, double fallback_w, double until_s,
                    double now_s);

/* Brings every charge up to the present. */
void leases_sweep(Leases *leases, double now_s);

void leases_acknowledge(Leases *leases, LeasedNode *leased, guint64 id, double fallback_w,
                        double now_s);

/* Grants the node as much of its wanted cap as is safe. */
LeaseTerms leases_grant(Leases *leases, LeasedNode *leased, double now_s);

/* For a node that is known to be off, and to draw this much. It counts as a lowered lease. */
void leases_note_off(Leases *leases, LeasedNode *leased, double power_w, double now_s);

/* Charges a node its peak until it next acknowledges a lease. Unless `is_forced`, it does so only
 * if there is room, and says whether there was. */
gboolean leases_note_boot(Leases *leases, LeasedNode *leased, gboolean is_forced, double now_s);
