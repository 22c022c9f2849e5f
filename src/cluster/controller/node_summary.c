#include "cluster/controller/node_summary.h"

#include "cluster/controller/power.h"

NodeSummary node_summary_of(const GPtrArray *nodes, const ClusterJob *job)
{
    NodeSummary range = {0};
    for (guint i = 0; i < nodes->len; i++) {
        const ClusterNode *node = nodes->pdata[i];
        if (job ? node->job != job : !cluster_node_is_usable(node))
            continue;
        double weight = 1.0 / ++range.n_nodes;
        range.floor_w += weight * (node->leased.floor_w - range.floor_w);
        range.peak_w += weight * (node->leased.peak_w - range.peak_w);
        range.idle_w += weight * (power_idle_w(node) - range.idle_w);
        range.rest_w += weight * (node->rest_w - range.rest_w);
        range.n_free += !node->job;
        range.cpus = MAX(range.cpus, node->cpus);
    }
    return range;
}

NodeSummary node_summary_of_partition(const Partition *partition)
{
    if (!partition)
        return (NodeSummary){0};
    NodeSummary range = node_summary_of(partition->nodes, NULL);
    range.least_nodes = partition->least_nodes;
    for (guint i = 0; i < partition->nodes->len; i++)
        range.most_nodes += !((const ClusterNode *)partition->nodes->pdata[i])->is_reserved;
    range.most_nodes = MIN(range.most_nodes, partition->most_nodes);
    return range;
}
