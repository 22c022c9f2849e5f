/* What a share costs a device: a launch, and a time for each iteration. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    double launch_s, iteration_s;
    double anchor_count, anchor_s; /* an earlier share, to draw the line through; 0 before any */
    bool has_launch;               /* it has seen two sizes */
    bool is_surprised;             /* after that, the last share was slower than it foretold */
    unsigned misses; /* recent shares that it did not foretell, less those that it did */
} Cost;

static inline bool cost_is_known(const Cost *cost)
{
    return cost->anchor_count > 0;
}

static inline double cost_time_s(const Cost *cost, double count)
{
    return cost->launch_s + cost->iteration_s * count;
}

/* Whether a share of this size would tell the launch from the iterations. */
bool loop_cost_is_new_size(const Cost *cost, size_t iterations);

/* Takes in a share. The line passes through the latest, so a change of speed shows at once, unless
 * it keeps missing. The times are then noisy, and each moves it only a part of the way. */
void loop_cost_learn(Cost *cost, size_t iterations, double time_s);
