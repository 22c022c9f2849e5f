#include "cluster/controller/node_sleep.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/hostlist.h"
#include "cluster/controller/power.h"

/* A node's weight in Slurm follows its temperature in steps of this many degrees. */
#define WEIGHT_STEP_C 2
#define MAX_BACKLOG 50

const char *const SLURM_NODE_NAMES[N_SLURM_NODE_STATES] = {
    "unlisted", "idle", "busy", "suspending", "asleep", "waking", "down"};

static void log_event(Cluster *cluster, char *const *names, const char *action, const char *who)
{
    worker_push(cluster->accounting_writer, accounting_note,
                json_pack("{so sf ss so}", "nodes", json_texts(names), "time_s", unix_s(), "action",
                          action, "who", json_text(who)),
                NULL, NULL);
}

static json_t *state_words(char *const *names, const char *state)
{
    g_autofree char *list = hostlist_compress(names);
    return json_pack("[s+ s+]", "nodename=", list, "state=", state);
}

/* Returns the arguments for `scontrol update`. It records the change first, so that the next poll
 * does not attribute it to Slurm. */
static json_t *begin_power_change(Cluster *cluster, char *const *names, gboolean is_suspend,
                                  const char *who)
{
    for (char *const *name = names; *name; name++) {
        ClusterNode *node = cluster_node(cluster, *name);
        node->state = is_suspend ? SLURM_NODE_SUSPENDING : SLURM_NODE_WAKING;
        node->commanded_s = node->changed_s = steady_s();
    }
    log_event(cluster, names, is_suspend ? "suspend" : "resume", who);
    return state_words(names, is_suspend ? "power_down" : "power_up");
}

static void retry_wake(Cluster *cluster, ClusterNode *node)
{
    char *names[] = {node->name, NULL};
    if (node->failed_wakes > cluster->config->wake_retries)
        return;
    node->is_booting = FALSE;
    log_event(cluster, names, "failed to wake", "slurm");
    if (++node->failed_wakes > cluster->config->wake_retries) {
        log_event(cluster, names, "given up", "joulery");
        cluster_log("%s failed to wake %d times, and stays down until 'joulery power resume %s'",
                    node->name, node->failed_wakes, node->name);
        return;
    }
    cluster_update(cluster, state_words(names, "resume"), NULL, NULL);
    cluster_update(cluster, begin_power_change(cluster, names, FALSE, "joulery"), NULL, NULL);
}

static gboolean is_awake(SlurmNodeState state)
{
    return state == SLURM_NODE_IDLE || state == SLURM_NODE_BUSY;
}

void node_sleep_observe(Cluster *cluster, ClusterNode *node, const SlurmNodeRow *row)
{
    char *names[] = {node->name, NULL};
    SlurmNodeState before = node->state, state = row->state;
    node->state = state;
    node->is_drained = row->is_drained;
    node->is_reserved = row->is_reserved;
    node->is_kept_asleep = row->is_kept_asleep;
    if (state != SLURM_NODE_IDLE || before != SLURM_NODE_IDLE || cluster_node_has_jobs(node))
        node->idle_since_s = steady_s();
    if (node->is_drained && row->missed_resume_timeout) {
        retry_wake(cluster, node);
        return;
    }
    if (state == before)
        return;
    cluster->division.is_wanted = TRUE;
    node->is_booting &= state == SLURM_NODE_WAKING || state == SLURM_NODE_BUSY;
    if (state == SLURM_NODE_WAKING && before != SLURM_NODE_ASLEEP &&
        before != SLURM_NODE_SUSPENDING)
        node->is_booting = cluster_node_is_silent(cluster, node) || before != SLURM_NODE_UNLISTED;
    if (before == SLURM_NODE_UNLISTED)
        return;

    gboolean was_asleep = before == SLURM_NODE_ASLEEP || before == SLURM_NODE_SUSPENDING;
    gboolean is_asleep = state == SLURM_NODE_ASLEEP || state == SLURM_NODE_SUSPENDING;
    if (is_asleep != was_asleep && state != SLURM_NODE_DOWN) {
        node->changed_s = steady_s();
        log_event(cluster, names, is_asleep ? "suspend" : "resume", "slurm");
    }
    if (state == SLURM_NODE_ASLEEP)
        log_event(cluster, names, "asleep", "slurm");
    if (is_awake(state) && (was_asleep || before == SLURM_NODE_WAKING)) {
        node->failed_wakes = 0;
        node->changed_s = steady_s();
        log_event(cluster, names, "awake", "slurm");
    }
}

static NodeGroup group_of(const Cluster *cluster, const ClusterNode *node)
{
    static const NodeState states[N_SLURM_NODE_STATES] = {[SLURM_NODE_IDLE] = NODE_IDLE,
                                                          [SLURM_NODE_SUSPENDING] = NODE_ASLEEP,
                                                          [SLURM_NODE_ASLEEP] = NODE_ASLEEP,
                                                          [SLURM_NODE_WAKING] = NODE_WAKING};
    gboolean is_taken = node->is_drained || cluster_node_has_jobs(node);
    return (NodeGroup){.count = 1,
                       .state = is_taken ? NODE_UNAVAILABLE : states[node->state],
                       .idle_since_s = node->idle_since_s,
                       .changed_s = node->changed_s,
                       .temperature_c = node->temperature_c,
                       .is_excluded =
                           node->state == SLURM_NODE_SUSPENDING ||
                           g_hash_table_contains(cluster->config->excluded_from_sleep, node->name)};
}

/* Among the nodes that are awake, Slurm allocates those with the lowest weight first. */
static void weigh_by_temperature(Cluster *cluster)
{
    FOR_EACH_NODE (cluster, node) {
        if (node->state != SLURM_NODE_IDLE || worker_backlog(cluster->slurm) > MAX_BACKLOG ||
            !(fabs(node->temperature_c - node->weight) >= WEIGHT_STEP_C))
            continue;
        node->weight = MAX(1, round(node->temperature_c));
        cluster_update(
            cluster,
            json_pack("[s+ o]", "nodename=", node->name, json_sprintf("weight=%.0f", node->weight)),
            NULL, NULL);
    }
}

/* Slurm itself wakes the nodes that jobs need, so the policy is told that none are needed. */
void node_sleep_step(Cluster *cluster)
{
    SleepPolicy policy = cluster->config->sleep;
    FOR_EACH_NODE (cluster, node) {
        gboolean is_unannounced =
            node->state == SLURM_NODE_WAKING && !cluster->config->resume_program;
        node->is_booting |= is_unannounced && cluster_node_is_silent(cluster, node);
        if (node->is_booting)
            leases_note_boot(&cluster->leases, &node->leased, TRUE, steady_s());
    }
    if (steady_s() - cluster->polled_s > cluster->leases.lease_s)
        return;
    if (policy.prefers_cool)
        weigh_by_temperature(cluster);
    if (isinf(policy.idle_s))
        return;
    cluster_set_warning(&cluster->sleep_warning, power_find_boot_shortfall(cluster));
    if (cluster->sleep_warning)
        policy.idle_s = INFINITY;

    guint n = 0;
    g_autofree NodeGroup *groups = g_new(NodeGroup, cluster->leases.nodes->len + 1);
    FOR_EACH_NODE (cluster, node)
        groups[n++] = group_of(cluster, node);
    sleep_plan(&policy, steady_s(), sleep_week_s(unix_s(), utc_offset_s()), 0, groups, n);
    for (int is_suspend = 0; is_suspend < 2; is_suspend++) {
        g_autofree char **names = g_new0(char *, n + 1);
        for (guint i = 0, n_names = 0; i < n; i++) {
            if (is_suspend ? groups[i].to_suspend : groups[i].to_wake)
                names[n_names++] = ((ClusterNode *)cluster->leases.nodes->pdata[i])->name;
        }
        if (names[0])
            cluster_update(cluster, begin_power_change(cluster, names, is_suspend, "joulery"), NULL,
                           NULL);
    }
}

static GStrv named_nodes(const Cluster *cluster, const json_t *request, GError **error)
{
    g_auto(GStrv) names = hostlist_expand(json_get_string(request, "nodes", ""), error);
    for (char **name = names; name && *name; name++) {
        const ClusterNode *node = g_hash_table_lookup(cluster->nodes, *name);
        if (!node || node->state == SLURM_NODE_UNLISTED) {
            error_input(error, "Slurm has no node '%s' (see 'joulery power status')", *name);
            return NULL;
        }
    }
    return names && (*names || error_input(error, "name some nodes")) ? g_steal_pointer(&names)
                                                                      : NULL;
}

json_t *node_sleep_command(Cluster *cluster, const json_t *request, const char *who, GError **error)
{
    gboolean is_suspend = strcmp(json_get_string(request, "action", ""), "suspend") == 0;
    g_auto(GStrv) names = named_nodes(cluster, request, error);
    if (!names)
        return NULL;
    g_autofree char **changed = g_new0(char *, g_strv_length(names) + 1);
    g_autofree char **drained = g_new0(char *, g_strv_length(names) + 1);
    for (guint i = 0, n_changed = 0, n_drained = 0; names[i]; i++) {
        ClusterNode *node = cluster_node(cluster, names[i]);
        gboolean is_asleep =
            node->state == SLURM_NODE_ASLEEP || node->state == SLURM_NODE_SUSPENDING;
        if (is_suspend && cluster_node_has_jobs(node)) {
            error_failed(error, "%s is running a job; wait for that, or drain the node first",
                         names[i]);
            return NULL;
        }
        if (!is_suspend && (node->is_kept_asleep || node->failed_wakes > 0) && node->is_drained)
            drained[n_drained++] = names[i];
        if (is_suspend != is_asleep)
            changed[n_changed++] = names[i];
    }

    json_t *commands = json_array();
    if (is_suspend && json_is_true(json_object_get(request, "hold"))) {
        json_t *words = state_words(names, "drain");
        json_array_append_new(words, json_sprintf("reason=" KEPT_ASLEEP_REASON " %s", who));
        json_array_append_new(commands, words);
    }
    for (char **name = drained; *name; name++)
        cluster_node(cluster, *name)->failed_wakes = 0;
    if (drained[0])
        json_array_append_new(commands, state_words(drained, "resume"));
    if (changed[0])
        json_array_append_new(commands, begin_power_change(cluster, changed, is_suspend, who));
    return commands;
}

json_t *node_sleep_clear_for_boot(Cluster *cluster, const json_t *request, GError **error)
{
    g_auto(GStrv) names = named_nodes(cluster, request, error);
    if (!names)
        return NULL;
    json_t *cleared = json_array();
    for (char **name = names; *name; name++) {
        ClusterNode *node = cluster_node(cluster, *name);
        node->boot_asked_s = steady_s();
        node->is_booting |= leases_note_boot(&cluster->leases, &node->leased, FALSE, steady_s());
        if (node->is_booting) {
            node->boot_asked_s = -INFINITY;
            json_array_append_new(cleared, json_string(*name));
        }
    }
    cluster->division.is_wanted = TRUE;
    return json_pack("{so}", "nodes", cleared);
}
