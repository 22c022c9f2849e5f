#include "cluster/controller/node_summary.h"

#include "cluster/controller/power.h"

NodeSummary node_summary_of(const GPtrArray *nodes, const ClusterJob *job)
{
    NodeSummary summary = {0};
    for (guint i = 0; i < nodes->len; i++) {
        const ClusterNode *node = nodes->pdata[i];
        if (job ? node->job != job : !cluster_node_is_usable(node))
            continue;
        double weight = 1.0 / ++summary.n_nodes;
        summary.floor_w += weight * (node->leased.floor_w - summary.floor_w);
        summary.peak_w += weight * (node->leased.peak_w - summary.peak_w);
        summary.idle_w += weight * (power_idle_w(node) - summary.idle_w);
        summary.rest_w += weight * (node->rest_w - summary.rest_w);
        summary.n_free += !node->job;
        summary.cpus = MAX(summary.cpus, node->cpus);
    }
    return summary;
}

NodeSummary node_summary_of_partition(const Partition *partition)
{
    if (!partition)
        return (NodeSummary){0};
    NodeSummary summary = node_summary_of(partition->nodes, NULL);
    summary.min_nodes = partition->min_nodes;
    for (guint i = 0; i < partition->nodes->len; i++)
        summary.max_nodes += !((const ClusterNode *)partition->nodes->pdata[i])->is_reserved;
    summary.max_nodes = MIN(summary.max_nodes, partition->max_nodes);
    return summary;
}
