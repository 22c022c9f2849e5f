#include "lib/loop/cost.h"

#include <math.h>
#include <sys/param.h>

#define SHORTEST_S 1e-9
#define LEAST_SPREAD 0.1 /* between two sizes, for their times to give a slope and not noise */
#define MOST_LAUNCH 0.99 /* of a time, so that iterations never seem free */
#define NOISE 0.02
#define SURPRISE 1.25
#define MISS 1.1
#define MUCH_FASTER 0.33
#define MISSES_OF_A_CHANGE 2 /* one to notice it, and one to find the new slope */
#define MOST_MISSES 8U

bool loop_cost_is_new_size(const Cost *cost, size_t iterations)
{
    double count = (double)iterations;
    return fabs(count - cost->anchor_count) >= LEAST_SPREAD * MAX(count, cost->anchor_count);
}

/* Puts the line through a share, and through the anchor too if that was of another size. */
static void redraw(Cost *cost, size_t iterations, double time_s)
{
    double count = (double)iterations;
    if (loop_cost_is_new_size(cost, iterations)) {
        double slope_s = (time_s - cost->anchor_s) / (count - cost->anchor_count);
        double most_s = MOST_LAUNCH * MIN(time_s, cost->anchor_s);
        cost->launch_s = MAX(0, MIN(time_s - slope_s * count, most_s));
        cost->iteration_s = (time_s - cost->launch_s) / count;
        cost->has_launch = cost_is_known(cost);
    } else {
        double scale = time_s / cost_time_s(cost, count);
        cost->launch_s *= scale;
        cost->iteration_s *= scale;
        /* Keep the anchor while a plausible line joins it to this share, so that small changes in
         * size can add up to a usable difference. */
        double stretch = count / cost->anchor_count, change = time_s / cost->anchor_s;
        if (change > MIN(stretch, 1) - NOISE && change < MAX(stretch, 1) + NOISE)
            return;
    }
    cost->anchor_count = count;
    cost->anchor_s = time_s;
}

void loop_cost_learn(Cost *cost, size_t iterations, double time_s)
{
    time_s = MAX(time_s, SHORTEST_S);
    double ratio = cost->has_launch ? time_s / cost_time_s(cost, (double)iterations) : 1;
    cost->is_surprised = ratio > SURPRISE;
    if (ratio > MISS || ratio < 1 / MISS)
        cost->misses = MIN(cost->misses + 1, MOST_MISSES);
    else if (cost->misses)
        cost->misses--;

    Cost before = *cost;
    redraw(cost, iterations, time_s);
    /* Noise delays a share, and never makes one much faster. */
    if (cost->misses <= MISSES_OF_A_CHANGE || ratio < MUCH_FASTER)
        return;
    double weight = 1.0 / (1 + cost->misses - MISSES_OF_A_CHANGE);
    cost->launch_s = before.launch_s + weight * (cost->launch_s - before.launch_s);
    cost->iteration_s = before.iteration_s + weight * (cost->iteration_s - before.iteration_s);
}
