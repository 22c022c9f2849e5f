#include "cluster/controller/totals.h"

static void add(Cluster *cluster, const char *key, double amount)
{
    json_t *sum = json_object_get(cluster->totals, key);
    json_real_set(sum, json_real_value(sum) + amount);
}

static void begin(Cluster *cluster, double from_s)
{
    cluster->totals = json_pack("{sf sf sf sf sf sf}", "from_s", from_s, "metered_j", 0.0, "idle_j",
                                0.0, "asleep_j", 0.0, "gap_j", 0.0, "gap_s", 0.0);
}

gboolean totals_open(Cluster *cluster, GError **error)
{
    g_autoptr(json_t) meters = accounting_meters(cluster->accounting, error);
    const char *name = NULL;
    const json_t *meter = NULL;
    double from_s = 0;
    json_object_foreach (meters, name, meter) {
        ClusterNode *node = cluster_node(cluster, name);
        json_unpack((json_t *)meter, "[FFFF]", &node->meter.epoch_us, &node->meter.energy_j,
                    &node->meter.jobs_j, &node->meter.unix_s);
        from_s = MAX(from_s, node->meter.unix_s);
    }
    begin(cluster, from_s > 0 ? from_s : unix_s());
    return meters != NULL;
}

/* A node's counters restart with its daemon. The time between two daemons is a gap, in which we
 * assume that the node was idle. */
void totals_take_meter(Cluster *cluster, ClusterNode *node, const json_t *meter)
{
    double epoch_us = json_get_number(meter, "since_unix_us");
    if (epoch_us != node->meter.epoch_us) {
        double gap_s = node->meter.unix_s > 0 ? MAX(0, epoch_us / 1e6 - node->meter.unix_s) : 0;
        add(cluster, "gap_s", gap_s);
        add(cluster, "gap_j", gap_s * node->idle_w);
        node->meter.energy_j = node->meter.jobs_j = 0;
    }
    double energy_j = json_get_number(meter, "energy_j"), jobs_j = json_get_number(meter, "jobs_j");
    add(cluster, "metered_j", energy_j - node->meter.energy_j);
    add(cluster, "idle_j", energy_j - node->meter.energy_j - (jobs_j - node->meter.jobs_j));
    node->meter.epoch_us = epoch_us;
    node->meter.energy_j = energy_j;
    node->meter.jobs_j = jobs_j;
    node->meter.unix_s = unix_s();
}

void totals_flush(Cluster *cluster)
{
    double now_s = unix_s();
    json_t *meters = json_object();
    FOR_EACH_NODE (cluster, node) {
        if (node->meter.unix_s == 0)
            continue;
        if (cluster_node_is_off(cluster, node)) {
            add(cluster, "asleep_j", (now_s - node->meter.unix_s) * cluster->config->sleep_w);
            node->meter.unix_s = now_s;
        }
        json_object_set_new(meters, node->name,
                            json_pack("[ffff]", node->meter.epoch_us, node->meter.energy_j,
                                      node->meter.jobs_j, node->meter.unix_s));
    }
    json_object_set_new(cluster->totals, "to_s", json_real(now_s));
    json_object_set_new(cluster->totals, "nodes", meters);
    worker_push(cluster->accounting_writer, accounting_add_totals, cluster->totals, NULL, NULL);
    begin(cluster, now_s);
}
