#include "cluster/controller/job_reason.h"

#include <math.h>

#include "cluster/controller/hold.h"
#include "cluster/controller/models.h"
#include "cluster/controller/node_summary.h"
#include "cluster/controller/slowdown.h"

static char *explain_wait(const Cluster *cluster, const ClusterJob *job)
{
    int nodes = slowdown_asked_nodes(job);
    if (job->resize_to > 0)
        return g_strdup_printf("has checkpointed, and is about to restart on %d nodes",
                               job->resize_to);
    if (hold_expects_start(job))
        return g_strdup_printf("has been released, and is about to start on %d nodes", job->size);
    if (!hold_is_ours(job))
        return g_strdup_printf("is not held back by the budget; Slurm's reason is %s",
                               job->row->reason_name);
    if (hold_obstacle(job))
        return g_strdup_printf("waits because %s", hold_obstacle(job));
    if (nodes > cluster->free_nodes)
        return g_strdup_printf("waits for nodes: it needs %d, and the jobs that are running or "
                               "starting leave %d",
                               nodes, cluster->free_nodes);
    return g_strdup_printf(
        "waits for power: at its lowest cap it adds %.0f W to idle nodes, and %.0f W "
        "are free. Other jobs gain more from the rest, or its partition is full",
        job->least_w, MAX(0, cluster->free_w));
}

char *job_reason(Cluster *cluster, const ClusterJob *job)
{
    if (job_is(job, SLURM_JOB_PENDING))
        return explain_wait(cluster, job);
    const GPtrArray *nodes = job->attempt.nodes;
    if (nodes->len == 0)
        return g_strdup_printf("has ended (see 'joulery show %s')", job->id);
    if (!cluster->binds || cluster->config->is_advisory)
        return g_strdup("runs as Slurm placed it: no budget holds it back");

    NodeSummary summary = node_summary_of(nodes, NULL);
    double granted_w = 0, power_w = 0;
    for (guint i = 0; i < nodes->len; i++) {
        const ClusterNode *node = nodes->pdata[i];
        granted_w += MIN(node->cap_w, node->leased.peak_w) / nodes->len;
        power_w += node->power_w / nodes->len;
    }
    g_autofree char *size = job->size > 0 && job_is_moldable(job)
                                ? g_strdup_printf("the planner's choice from %.0f to %.0f",
                                                  job->plan.min_nodes, job->plan.max_nodes)
                                : g_strdup(job->size > 0 ? "as it asked" : "as Slurm chose");
    return g_strdup_printf("runs on %u nodes, %s. Each is planned at %.0f W, out of %.0f to %.0f "
                           "W, where it should go at "
                           "%.2f times its speed on its fewest nodes without a cap. That rests on "
                           "%s. With the watts that "
                           "others leave unused, each now holds %.0f W and draws %.0f W",
                           nodes->len, size,
                           summary.floor_w + job->level * (summary.peak_w - summary.floor_w),
                           summary.floor_w, summary.peak_w, job->speed,
                           models_find(cluster, job, INFINITY)->origin, granted_w, power_w);
}
