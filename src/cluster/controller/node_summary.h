#pragma once

#include "cluster/controller/cluster.h"

/* The means of some nodes. Nodes differ, so the planner is told only what a job adds to their idle
 * power, and that is taken off the budget beforehand. */
typedef struct {
    double floor_w, peak_w, idle_w, rest_w;
    int n_nodes, n_free;
    int least_nodes, most_nodes; /* for one job, once any that are down are back */
    int cpus;                    /* of the largest */
} NodeSummary;

/* Of the nodes that are usable or, with a job, of those that are planned for it. */
NodeSummary node_summary_of(const GPtrArray *nodes, const ClusterJob *job);

/* One that Slurm has not listed is NULL, and has no nodes. */
NodeSummary node_summary_of_partition(const Partition *partition);
