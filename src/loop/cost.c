#include "loop/cost.h"

#include <math.h>
#include <sys/param.h>

#define SHORTEST_S 1e-9
#define LEAST_SPREAD 0.1 /* between two sizes, for their times to give a slope and not noise */
#define MOST_LAUNCH 0.99 /* of a time, so that iterations never seem free */
#define NOISE 0.02
#define SURPRISE 1.25

bool loop_cost_is_new_size(const Cost *cost, size_t iterations)
{
    double count = (double)iterations;
    return fabs(count - cost->anchor_count) >= LEAST_SPREAD * MAX(count, cost->anchor_count);
}

void loop_cost_learn(Cost *cost, size_t iterations, double time_s)
{
    double count = (double)iterations;
    time_s = MAX(time_s, SHORTEST_S);
    double expected_s = cost_time_s(cost, count);
    cost->is_surprised = cost->has_launch && time_s > SURPRISE * expected_s;

    if (!loop_cost_is_new_size(cost, iterations)) {
        cost->launch_s *= time_s / expected_s;
        cost->iteration_s *= time_s / expected_s;
        /* The anchor stays while some line could join them, so that small steps add up. */
        double stretch = count / cost->anchor_count, change = time_s / cost->anchor_s;
        if (change > MIN(stretch, 1) - NOISE && change < MAX(stretch, 1) + NOISE)
            return;
    } else {
        double slope_s = (time_s - cost->anchor_s) / (count - cost->anchor_count);
        double most_s = MOST_LAUNCH * MIN(time_s, cost->anchor_s);
        cost->launch_s = MAX(0, MIN(time_s - slope_s * count, most_s));
        cost->iteration_s = (time_s - cost->launch_s) / count;
        cost->has_launch = cost_is_known(cost);
    }
    cost->anchor_count = count;
    cost->anchor_s = time_s;
}
