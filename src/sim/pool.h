/* The simulated nodes that no job holds, which sleep and wake as plan/sleep.h says. */
#pragma once

#include "sim/sim.h"

typedef struct {
    const Scenario *scenario;
    GArray *groups; /* of NodeGroup; NULL if nodes never sleep */
    int n_asleep;
    int n_wakes;
} Pool;

Pool pool_new(const Scenario *scenario, double now_s);
void pool_clear(Pool *pool);

void pool_give(Pool *pool, int nodes, double now_s);

/* Returns when the nodes are ready for work. */
double pool_take(Pool *pool, int nodes, double now_s);

/* Lets the policy act, and returns when it should next. */
double pool_manage(Pool *pool, double now_s);
