#include "cluster/controller/power.h"

#include <math.h>

#include "base/error.h"
#include "cluster/controller/budget_state.h"
#include "plan/node_caps.h"

#define IDLE_MARGIN 1.1

static Budget budget_of(const GArray *steps)
{
    return (Budget){(BudgetStep *)steps->data, (int)steps->len, steps->len > 1 ? DAY_S : 0};
}

double power_budget_w(const Cluster *cluster)
{
    Budget budget = budget_of(cluster->budget);
    return budget_at_w(&budget, unix_s() + utc_offset_s());
}

/* The limit is computed once per report interval, so it looks one interval further ahead. A change
 * to or from summer time moves a step without notice, which then acts like a cut made by hand. */
double power_limit_w(const Cluster *cluster)
{
    Budget budget = budget_of(cluster->budget);
    double now_s = unix_s() + utc_offset_s(), limit_w = budget_at_w(&budget, now_s);
    double end_s = now_s + leases_horizon_s(&cluster->leases) + cluster->config->address.report_s;
    for (BudgetStep step = budget_next(&budget, now_s); step.from_s <= end_s;
         step = budget_next(&budget, step.from_s))
        limit_w = MIN(limit_w, step.power_w);
    return limit_w;
}

double power_idle_w(const ClusterNode *node)
{
    return MIN(ceil(node->idle_w * IDLE_MARGIN), node->leased.floor_w);
}

double power_grace_s(const Cluster *cluster)
{
    return ceil(leases_horizon_s(&cluster->leases));
}

gboolean power_awaits_first_reports(const Cluster *cluster)
{
    FOR_EACH_NODE (cluster, node) {
        if (steady_s() < cluster->recovered_s && isinf(node->reported_s) &&
            !cluster_node_is_off(cluster, node))
            return TRUE;
    }
    return FALSE;
}

/* A node that has never reported is assumed to draw its peak. A silent node that Slurm no longer
 * lists is left out of the budget. */
static void guess_ranges(Cluster *cluster)
{
    double highest_w = 0;
    FOR_EACH_NODE (cluster, node)
        highest_w = MAX(highest_w, node->has_reported ? node->leased.peak_w : 0);
    FOR_EACH_NODE (cluster, node) {
        LeasedNode *leased = &node->leased;
        if (!node->has_reported)
            leased->floor_w = leased->peak_w = node->idle_w =
                cluster->config->node_peak_w > 0 ? cluster->config->node_peak_w : highest_w;
        if (cluster->polled_s > 0 && node->state == SLURM_NODE_UNLISTED &&
            cluster_node_is_silent(cluster, node) && steady_s() > cluster->recovered_s) {
            leased->floor_w = leased->peak_w = node->idle_w = 0;
            node->has_reported = FALSE;
        }
    }
}

/* Why a budget is too low for a pool, or NULL. Pool 0 is the cluster, and the others are racks. */
static char *find_shortfall(const Cluster *cluster, int pool, double budget_w)
{
    double floors_w = 0, silent_w = 0;
    int n_reporting = 0, n_silent = 0;
    FOR_EACH_NODE (cluster, node) {
        const LeasedNode *leased = &node->leased;
        if ((pool > 0 && leased->rack != pool) || leased->peak_w == 0)
            continue;
        gboolean is_silent = cluster_node_is_silent(cluster, node);
        *(is_silent ? &silent_w : &floors_w) +=
            is_silent ? leased->fallback_charge_w : leased->floor_w;
        ++*(is_silent ? &n_silent : &n_reporting);
    }
    if (floors_w + silent_w <= budget_w)
        return NULL;
    g_autofree char *others =
        n_silent ? g_strdup_printf(", and %d that are silent or asleep may come back holding %.0f "
                                   "W (less, once they have reported: see 'joulery power status')",
                                   n_silent, silent_w)
                 : NULL;
    return g_strdup_printf("%s cannot be held to %.0f W: the lowest caps of %d nodes add up to "
                           "%.0f W%s, so it needs at least %.0f W",
                           g_array_index(cluster->config->racks, Rack, pool).name, budget_w,
                           n_reporting, floors_w, others ? others : "", ceil(floors_w + silent_w));
}

char *power_find_boot_shortfall(const Cluster *cluster)
{
    const Leases *leases = &cluster->leases;
    g_autofree double *floors_w = g_new0(double, leases->n_pools);
    FOR_EACH_NODE (cluster, node) {
        floors_w[0] += node->leased.floor_w;
        floors_w[node->leased.rack] += node->leased.rack ? node->leased.floor_w : 0;
    }
    FOR_EACH_NODE (cluster, node) {
        const LeasedNode *leased = &node->leased;
        int rack = leased->rack;
        int pool =
            leases->pools[rack].lowest_w - floors_w[rack] < leases->pools[0].lowest_w - floors_w[0]
                ? rack
                : 0;
        if (floors_w[pool] - leased->floor_w + leased->peak_w > leases->pools[pool].lowest_w)
            return g_strdup_printf(
                "nodes are kept awake, since %.0f W for %s leaves no room for one "
                "to boot while the others work at their lowest caps",
                leases->pools[pool].lowest_w,
                g_array_index(cluster->config->racks, Rack, pool).name);
    }
    return NULL;
}

static CappedNode fixed_at(const ClusterNode *node, double power_w)
{
    return (CappedNode){
        .node = {.min_w = power_w, .max_w = power_w, .cap_w = power_w, .power_w = NAN},
        .planned_w = power_w,
        .job = -1,
        .rack = node->leased.rack};
}

/* A sleeping node cannot learn of a lower budget. So before an idle node is suspended, its fallback
 * cap is lowered to the minimum. */
static gboolean may_sleep_soon(const Cluster *cluster, const ClusterNode *node)
{
    return node->state == SLURM_NODE_SUSPENDING ||
           (node->state == SLURM_NODE_IDLE &&
            steady_s() - node->idle_since_s > cluster->config->sleep.idle_s / 2);
}

static double *divide_fallbacks(Cluster *cluster, const double *lowest_w)
{
    guint n = 0;
    g_autofree CappedNode *nodes = g_new(CappedNode, cluster->leases.nodes->len + 1);
    FOR_EACH_NODE (cluster, node) {
        const LeasedNode *leased = &node->leased;
        gboolean is_silent = cluster_node_is_silent(cluster, node);
        nodes[n] = fixed_at(node, is_silent ? leased->fallback_charge_w : leased->floor_w);
        if (!is_silent && !may_sleep_soon(cluster, node))
            nodes[n].node.max_w = leased->peak_w;
        n++;
    }
    node_caps_divide(nodes, n, lowest_w);
    double *fallbacks_w = g_new0(double, cluster->leases.nodes->len + 1);
    for (guint i = 0; i < n; i++)
        fallbacks_w[i] = floor(nodes[i].node.cap_w + 1e-3);
    return fallbacks_w;
}

static CappedNode capped_of(const Cluster *cluster, const ClusterNode *node, int index)
{
    const LeasedNode *leased = &node->leased;
    gboolean wants_boot =
        steady_s() - node->boot_asked_s < cluster->leases.lease_s && !node->is_booting;
    if (cluster_node_is_silent(cluster, node))
        return fixed_at(node, wants_boot ? leased->peak_w : leased->charge_w);
    if (!cluster_node_is_working(node))
        return fixed_at(node, power_idle_w(node));

    /* The power of a job that has only just started says little about what it will draw. */
    const ClusterJob *job = node->job;
    gboolean is_new = !job || job->attempt.watched_s < cluster->leases.lease_s / 2;
    double planned_w =
        leased->floor_w + (job ? job->level : 0) * (leased->peak_w - leased->floor_w);
    return (CappedNode){.node = {.min_w = leased->floor_w,
                                 .max_w = leased->peak_w,
                                 .cap_w = MIN(node->cap_w, leased->peak_w),
                                 .power_w = is_new ? NAN : node->power_w},
                        .planned_w = planned_w,
                        .job = job ? (int)(g_str_hash(job->id) >> 2) : -2 - index,
                        .rack = leased->rack};
}

static void divide_caps(Cluster *cluster, double *limits_w)
{
    guint n = 0;
    g_autofree CappedNode *nodes = g_new(CappedNode, cluster->leases.nodes->len + 1);
    FOR_EACH_NODE (cluster, node) {
        nodes[n] = capped_of(cluster, node, (int)n);
        n++;
    }
    limits_w[0] -= cluster->promised_w;
    node_caps_divide(nodes, n, limits_w);
    n = 0;
    FOR_EACH_NODE (cluster, node)
        node->advised_w = floor(nodes[n++].node.cap_w + 1e-3);
}

/* Sets each pool's limits, and says whether any is below what its nodes could draw. */
static gboolean set_limits(Cluster *cluster, double *limits_w, double *lowest_w)
{
    Budget budget = budget_of(cluster->budget);
    g_autofree double *peaks_w = g_new0(double, cluster->leases.n_pools);
    FOR_EACH_NODE (cluster, node) {
        peaks_w[0] += node->leased.peak_w;
        peaks_w[node->leased.rack] += node->leased.rack ? node->leased.peak_w : 0;
    }
    gboolean binds = FALSE, is_advisory = cluster->config->is_advisory;
    char *warning = NULL;
    for (int i = 0; i < cluster->leases.n_pools; i++) {
        double rack_w = g_array_index(cluster->config->racks, Rack, i).limit_w;
        limits_w[i] = i ? rack_w : power_limit_w(cluster);
        lowest_w[i] = i ? rack_w : budget_lowest_w(&budget);
        cluster->leases.pools[i].limit_w = is_advisory ? INFINITY : limits_w[i];
        cluster->leases.pools[i].lowest_w = is_advisory ? INFINITY : lowest_w[i];
        binds |= lowest_w[i] < peaks_w[i];
        if (!warning && lowest_w[i] < peaks_w[i] && steady_s() > cluster->recovered_s)
            warning = find_shortfall(cluster, i, lowest_w[i]);
    }
    cluster_set_warning(&cluster->budget_warning, warning);
    return binds;
}

void power_divide(Cluster *cluster)
{
    double now_s = steady_s();
    guess_ranges(cluster);
    FOR_EACH_NODE (cluster, node) {
        if (cluster_node_is_off(cluster, node))
            leases_note_off(&cluster->leases, &node->leased,
                            MIN(cluster->config->sleep_w, node->leased.floor_w), now_s);
    }
    leases_sweep(&cluster->leases, now_s);
    g_autofree double *limits_w = g_new0(double, cluster->leases.n_pools);
    g_autofree double *lowest_w = g_new0(double, cluster->leases.n_pools);
    gboolean binds = set_limits(cluster, limits_w, lowest_w);
    cluster->decision.is_wanted |= binds != cluster->binds;
    cluster->binds = binds;

    g_autofree double *fallbacks_w = divide_fallbacks(cluster, lowest_w);
    gboolean caps = binds && !cluster->config->is_advisory;
    for (guint i = 0; !caps && i < cluster->leases.nodes->len; i++)
        fallbacks_w[i] = INFINITY;
    budget_state_save_if_changed(cluster, fallbacks_w);
    divide_caps(cluster, limits_w);
    guint i = 0;
    FOR_EACH_NODE (cluster, node) {
        node->leased.wanted_w = caps ? node->advised_w : INFINITY;
        node->leased.wanted_fallback_w = MIN(fallbacks_w[i], node->saved_fallback_w);
        i++;
    }
}

gboolean power_set_budget(Cluster *cluster, const char *text, GError **error)
{
    g_autoptr(GArray) steps =
        controller_config_parse_budget("the budget", text ? text : cluster->config->budget, error);
    if (!steps)
        return FALSE;
    Budget budget = budget_of(steps);
    guess_ranges(cluster);
    leases_sweep(&cluster->leases, steady_s());
    g_autofree char *shortfall = find_shortfall(cluster, 0, budget_lowest_w(&budget));
    if (shortfall)
        return error_failed(error, "%s", shortfall);

    g_autofree char *before = cluster->budget_text;
    cluster->budget_text = g_strdup(text);
    if (!budget_state_save(cluster, NULL, error)) {
        g_free(cluster->budget_text);
        cluster->budget_text = g_steal_pointer(&before);
        return FALSE;
    }
    g_array_unref(cluster->budget);
    cluster->budget = g_steal_pointer(&steps);
    cluster->saving.next_s = 0;
    cluster->decision.is_wanted = TRUE;
    power_divide(cluster);
    return TRUE;
}
