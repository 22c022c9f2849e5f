#include "cluster/controller/status.h"

#include <math.h>
#include <string.h>

#include "cluster/controller/hold.h"
#include "cluster/controller/node_sleep.h"
#include "cluster/controller/power.h"

static const char *state_of(const Cluster *cluster, const ClusterNode *node)
{
    if (node->failed_wakes > cluster->config->wake_retries)
        return "failed to wake";
    if (node->state > SLURM_NODE_BUSY)
        return SLURM_NODE_NAMES[node->state];
    return cluster_node_is_silent(cluster, node) ? "silent"
           : cluster_node_has_jobs(node)         ? "busy"
                                                 : "idle";
}

static json_t *describe_pool(const Cluster *cluster, int pool)
{
    double power_w = 0, floor_w = 0, peak_w = 0, advised_w = 0;
    int n_nodes = 0, n_silent = 0;
    FOR_EACH_NODE (cluster, node) {
        if ((pool > 0 && node->leased.rack != pool) || node->leased.peak_w == 0)
            continue;
        gboolean is_off = cluster_node_is_off(cluster, node),
                 is_silent = cluster_node_is_silent(cluster, node);
        power_w += is_off ? cluster->config->sleep_w : is_silent ? 0 : node->power_w;
        floor_w += node->leased.floor_w;
        peak_w += node->leased.peak_w;
        advised_w += node->advised_w;
        n_nodes++;
        n_silent += is_silent && !is_off;
    }
    const Rack *rack = &g_array_index(cluster->config->racks, Rack, pool);
    return json_pack(
        "{ss* so? sf sf sf sf sf so* si si}", "name", pool ? rack->name : NULL, "budget_w",
        json_real(pool ? rack->limit_w : power_budget_w(cluster)), "granted_w",
        round(cluster->leases.pools[pool].charged_w * 1e3) / 1e3, "power_w", power_w, "fallback_w",
        round(cluster->leases.pools[pool].fallbacks_w * 1e3) / 1e3, "floor_w", floor_w, "peak_w",
        peak_w, "advised_w", cluster->config->is_advisory ? json_real(advised_w) : NULL, "nodes",
        n_nodes, "silent_nodes", n_silent);
}

json_t *status_budget(Cluster *cluster)
{
    leases_sweep(&cluster->leases, steady_s());
    json_t *document = describe_pool(cluster, 0), *racks = json_array();
    for (int pool = 1; pool < cluster->leases.n_pools; pool++)
        json_array_append_new(racks, describe_pool(cluster, pool));
    int n_waiting = 0;
    FOR_EACH_JOB (cluster, job)
        n_waiting += hold_is_ours(job);
    g_autoptr(json_t) rest = json_pack(
        "{ss sb sb sf si sf so so* so*}", "setting",
        cluster->budget_text ? cluster->budget_text : cluster->config->budget, "binds",
        cluster->binds, "advisory", cluster->config->is_advisory, "grace_s", power_grace_s(cluster),
        "waiting_jobs", n_waiting, "decision_s", cluster->decision.took_s, "racks", racks,
        "trouble", json_text(cluster->budget_warning), "slurm_trouble",
        json_text(cluster->slurm_warning));
    json_object_update(document, rest);
    return document;
}

static int by_name(gconstpointer a, gconstpointer b)
{
    return strverscmp((*(ClusterNode *const *)a)->name, (*(ClusterNode *const *)b)->name);
}

json_t *status_nodes(const Cluster *cluster)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    FOR_EACH_NODE (cluster, node) {
        if (node->state != SLURM_NODE_UNLISTED || node->has_reported)
            g_ptr_array_add(nodes, node);
    }
    g_ptr_array_sort(nodes, by_name);
    json_t *rows = json_array();
    for (guint i = 0; i < nodes->len; i++) {
        const ClusterNode *node = nodes->pdata[i];
        gboolean is_reporting = !cluster_node_is_silent(cluster, node);
        json_array_append_new(
            rows,
            json_pack("{ss ss sb so* so* sf so* sf sf so* so*}", "node", node->name, "state",
                      state_of(cluster, node), "has_reported", node->has_reported, "power_w",
                      is_reporting ? json_real(node->power_w) : NULL, "cap_w",
                      is_reporting ? json_real(node->cap_w) : NULL, "charged_w",
                      node->leased.charge_w, "fallback_w",
                      json_real(node->leased.may_hold.fallback_w), "floor_w", node->leased.floor_w,
                      "peak_w", node->leased.peak_w, "temperature_c",
                      json_real(node->temperature_c), "idle_s",
                      node->state == SLURM_NODE_IDLE ? json_real(steady_s() - node->idle_since_s)
                                                     : NULL));
        if (is_reporting && json_array_size(node->unused) > 0)
            json_object_set(json_array_get(rows, i), "unused", node->unused);
    }
    return json_pack("{so}", "nodes", rows);
}

char *status_metrics(gpointer data)
{
    static const struct {
        const char *key, *name, *help;
        gboolean is_by_rack;
    } gauges[] = {
        {"budget_w", "budget_watts", "The budget at present.", TRUE},
        {"granted_w", "granted_watts", "The most that the nodes may be holding.", TRUE},
        {"power_w", "power_watts", "What the nodes that report are drawing.", TRUE},
        {"fallback_w", "fallback_watts", "The sum of the nodes' fallback caps.", TRUE},
        {"silent_nodes", "silent_nodes", "Nodes that are neither reporting nor asleep.", TRUE},
        {"waiting_jobs", "waiting_jobs", "Jobs that are held back for the planner."},
        {"decision_s", "decision_seconds", "How long the last decision took."},
    };
    Cluster *cluster = data;
    g_autoptr(json_t) budget = status_budget(cluster);
    const json_t *racks = json_object_get(budget, "racks");
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(gauges); i++) {
        const char *name = gauges[i].name;
        g_string_append_printf(text,
                               "# HELP joulery_cluster_%s %s\n# TYPE joulery_cluster_%s gauge\n",
                               name, gauges[i].help, name);
        for (size_t pool = 0; pool <= (gauges[i].is_by_rack ? json_array_size(racks) : 0); pool++) {
            const json_t *figures = pool ? json_array_get(racks, pool - 1) : budget;
            g_autofree char *rack =
                g_strescape(json_get_string(figures, "name", "rack ") + strlen("rack "), NULL);
            if (json_is_number(json_object_get(figures, gauges[i].key)))
                g_string_append_printf(text, "joulery_cluster_%s%s%s%s %.10g\n", name,
                                       pool ? "{rack=\"" : "", rack, pool ? "\"}" : "",
                                       json_get_number(figures, gauges[i].key));
        }
    }

    int counts[N_SLURM_NODE_STATES] = {0};
    FOR_EACH_NODE (cluster, node)
        counts[node->state]++;
    g_string_append(text, "# HELP joulery_cluster_nodes Nodes by their state in Slurm.\n"
                          "# TYPE joulery_cluster_nodes gauge\n");
    for (SlurmNodeState state = SLURM_NODE_IDLE; state < N_SLURM_NODE_STATES; state++)
        g_string_append_printf(text, "joulery_cluster_nodes{state=\"%s\"} %d\n",
                               SLURM_NODE_NAMES[state], counts[state]);
    return g_string_free(text, FALSE);
}
