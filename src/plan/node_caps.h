/* What each of a cluster's nodes should be capped at, between the planner's decisions. */
#pragma once

#include "plan/power_shifting.h"

typedef struct {
    Consumer node;    /* one whose power is fixed has it as both its minimum and its maximum */
    double planned_w; /* what the planner chose for its job */
    int job;          /* any number that a job's nodes have in common */
    int rack;         /* an index into the limits; 0 for none */
} CappedNode;

/* Sets each node's cap. Watts that a node is not using go first to the throttled nodes of the
 * same job, and then to any others. `limits_w` has the cluster's limit, and then the racks'. */
void node_caps_divide(CappedNode *nodes, size_t n, const double *limits_w);
