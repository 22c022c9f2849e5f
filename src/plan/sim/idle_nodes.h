/* The simulated nodes that no job holds, which sleep and wake as plan/sleep.h says. */
#pragma once

#include "plan/sim/sim.h"

typedef struct {
    const Scenario *scenario;
    GArray *groups; /* of NodeGroup; NULL if nodes never sleep */
    int n_asleep;
    int n_wakes;
} IdleNodes;

IdleNodes idle_nodes_new(const Scenario *scenario, double now_s);
void idle_nodes_clear(IdleNodes *pool);

void idle_nodes_give(IdleNodes *pool, int nodes, double now_s);

/* Returns when the nodes are ready for work. */
double idle_nodes_take(IdleNodes *pool, int nodes, double now_s);

/* Lets the policy act, and returns when it should next. */
double idle_nodes_manage(IdleNodes *pool, double now_s);
