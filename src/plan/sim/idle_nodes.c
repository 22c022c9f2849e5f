#include "plan/sim/idle_nodes.h"

#include <math.h>

IdleNodes idle_nodes_new(const Scenario *scenario, double now_s)
{
    IdleNodes pool = {.scenario = scenario};
    if (isfinite(scenario->sleep.idle_s))
        pool.groups = g_array_new(FALSE, FALSE, sizeof(NodeGroup));
    idle_nodes_give(&pool, scenario->site.nodes, now_s);
    return pool;
}

void idle_nodes_clear(IdleNodes *pool)
{
    g_clear_pointer(&pool->groups, g_array_unref);
}

static void add(IdleNodes *pool, int count, NodeState state, double now_s, double changed_s)
{
    NodeGroup group = {.count = count,
                       .state = state,
                       .idle_since_s = now_s,
                       .changed_s = changed_s,
                       .temperature_c = NAN};
    if (count > 0)
        g_array_append_val(pool->groups, group);
}

void idle_nodes_give(IdleNodes *pool, int nodes, double now_s)
{
    if (pool->groups)
        add(pool, nodes, NODE_IDLE, now_s, -INFINITY);
}

/* Drops empty groups, and joins the sleeping ones that may be woken, which are all alike. */
static void tidy(IdleNodes *pool, double now_s)
{
    NodeGroup *groups = (NodeGroup *)pool->groups->data, *rested = NULL;
    guint n = 0;
    pool->n_asleep = 0;
    for (guint i = 0; i < pool->groups->len; i++) {
        gboolean is_asleep = groups[i].state == NODE_ASLEEP;
        gboolean is_rested =
            is_asleep && groups[i].changed_s + pool->scenario->sleep.min_cycle_s <= now_s;
        pool->n_asleep += is_asleep ? groups[i].count : 0;
        if (is_rested && rested) {
            rested->count += groups[i].count;
        } else if (groups[i].count > 0) {
            rested = is_rested ? &groups[n] : rested;
            groups[n++] = groups[i];
        }
    }
    g_array_set_size(pool->groups, n);
}

double idle_nodes_take(IdleNodes *pool, int nodes, double now_s)
{
    if (!pool->groups)
        return now_s;
    NodeGroup *groups = (NodeGroup *)pool->groups->data;
    double ready_s = sleep_pick(&pool->scenario->sleep, now_s, pool->scenario->wake_s, nodes,
                                groups, pool->groups->len);
    for (guint i = 0; i < pool->groups->len; i++) {
        groups[i].count -= groups[i].to_use;
        pool->n_wakes += groups[i].state == NODE_ASLEEP ? groups[i].to_use : 0;
    }
    return ready_s;
}

double idle_nodes_manage(IdleNodes *pool, double now_s)
{
    if (!pool->groups)
        return INFINITY;
    const Scenario *scenario = pool->scenario;
    NodeGroup *groups = (NodeGroup *)pool->groups->data;
    for (guint i = 0; i < pool->groups->len; i++) {
        double awake_s = groups[i].changed_s + scenario->wake_s;
        if (groups[i].state == NODE_WAKING && awake_s <= now_s)
            groups[i] = (NodeGroup){.count = groups[i].count,
                                    .state = NODE_IDLE,
                                    .idle_since_s = awake_s,
                                    .changed_s = awake_s,
                                    .temperature_c = NAN};
    }
    double week_s = sleep_week_s(scenario->unix_s + now_s, scenario->utc_offset_s);
    double again_s = sleep_plan(&scenario->sleep, now_s, week_s, 0, groups, pool->groups->len);
    int n_suspended = 0, n_woken = 0;
    for (guint i = 0; i < pool->groups->len; i++) {
        groups[i].count -= groups[i].to_suspend + groups[i].to_wake;
        n_suspended += groups[i].to_suspend;
        n_woken += groups[i].to_wake;
        if (groups[i].state == NODE_WAKING)
            again_s = MIN(again_s, groups[i].changed_s + scenario->wake_s);
    }
    add(pool, n_suspended, NODE_ASLEEP, now_s, now_s);
    add(pool, n_woken, NODE_WAKING, now_s, now_s);
    pool->n_wakes += n_woken;
    tidy(pool, now_s);
    return n_woken ? MIN(again_s, now_s + scenario->wake_s) : again_s;
}
