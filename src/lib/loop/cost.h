/* A device's time for a share, as a line: a fixed launch time, plus a time for each iteration. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    double launch_s, iteration_s;
    double anchor_count, anchor_s; /* an earlier share that the line goes through; 0 at first */
    bool has_launch;               /* shares of two sizes have given the launch time */
    bool is_surprised;             /* the last share took much longer than predicted */
    unsigned misses; /* rises with each bad prediction, and falls with each good one */
} Cost;

static inline bool cost_is_known(const Cost *cost)
{
    return cost->anchor_count > 0;
}

static inline double cost_time_s(const Cost *cost, double count)
{
    return cost->launch_s + cost->iteration_s * count;
}

/* Whether a share of this size differs enough from the anchor to reveal the launch time. */
bool loop_cost_is_new_size(const Cost *cost, size_t iterations);

/* Updates the line with a share's time. It normally passes through the latest share, so a change of
 * speed shows at once. If its predictions keep missing, the times are taken to be noisy, and each
 * share moves the line only part of the way. */
void loop_cost_learn(Cost *cost, size_t iterations, double time_s);
