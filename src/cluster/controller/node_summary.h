#pragma once

#include "cluster/controller/cluster.h"

/* The mean power figures of a set of nodes. Nodes differ, so their idle power is subtracted from
 * the budget first, and the planner sees only the power that a job adds to it. */
typedef struct {
    double floor_w, peak_w, idle_w, rest_w;
    int n_nodes, n_free;
    int min_nodes, max_nodes; /* for one job; nodes that are down count too */
    int cpus;                 /* of the largest node */
} NodeSummary;

/* Summarises the nodes whose caps are planned for the job or, if it is NULL, the usable ones. */
NodeSummary node_summary_of(const GPtrArray *nodes, const ClusterJob *job);

/* A partition that Slurm has not listed is NULL, and gives a summary of no nodes. */
NodeSummary node_summary_of_partition(const Partition *partition);
