#pragma once

#include "cluster/cluster.h"

/* The means of some nodes. Nodes differ, so the planner is told only what a job adds to their idle
 * power, and that is taken off the budget beforehand. */
typedef struct {
    double floor_w, peak_w, idle_w, rest_w;
    int n_nodes, n_free;
    int least_nodes, most_nodes; /* for one job, once any that are down are back */
    int cpus;                    /* of the largest */
} Range;

/* Of the nodes that are usable or, with a job, of those that are planned for it. */
Range range_of(const GPtrArray *members, const Job *job);

/* One that Slurm has not listed is NULL, and has no nodes. */
Range range_of_partition(const Partition *partition);
