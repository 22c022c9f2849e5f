/* Searches surfaces that it reads, for tune_bench.py:
 *
 *     search_trials RUNS NOISE LEVELS... < costs      negative LEVELS: an axis without order
 *
 * The input is doubles, one surface after another. For each it prints the true cost of the
 * search's pick and of random search's, and the longest CPU time of one choice.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "model/fit/search.h"

static double noisy(double cost, double noise, GRand *random)
{
    double radius = sqrt(-2 * log(1 - g_rand_double(random)));
    return cost * exp(noise * radius * cos(2 * G_PI * g_rand_double(random)));
}

/* Without repeats, and it keeps the lowest that it saw. */
static GridPoint search_at_random(const double *costs, int size, int runs, double noise,
                                  GRand *random)
{
    GridPoint best = 0;
    double lowest = INFINITY;
    for (int point = 0; point < size; point++) {
        if (g_rand_int_range(random, 0, size - point) >= runs)
            continue;
        runs--;
        double cost = noisy(costs[point], noise, random);
        best = cost < lowest ? point : best;
        lowest = fmin(lowest, cost);
    }
    return best;
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    Axis axes[GRID_MAX_AXES];
    int runs = (int)strtol(argv[1], NULL, 10), n_axes = MIN(argc - 3, GRID_MAX_AXES);
    double noise = strtod(argv[2], NULL);
    for (int a = 0; a < n_axes; a++) {
        int levels = (int)strtol(argv[3 + a], NULL, 10);
        axes[a] = (Axis){abs(levels), levels > 0};
    }
    int size = (int)grid_size(axes, n_axes);
    g_autofree double *costs = g_new(double, size);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    while (fread(costs, sizeof *costs * size, 1, stdin) == 1) {
        g_autoptr(Search) search = search_new(axes, n_axes, g_rand_int(random));
        int64_t longest_ns = 0;
        for (int left = runs; left > 0; left--) {
            int64_t start_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
            GridPoint point = search_next(search, left);
            int64_t spent_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns;
            longest_ns = MAX(longest_ns, spent_ns);
            search_tell(search, (Finding){point, noisy(costs[point], noise, random), 1});
        }
        printf("%.17g %.17g %g\n", costs[search_best(search)],
               costs[search_at_random(costs, size, runs, noise, random)], ns_to_s(longest_ns));
    }
    return 0;
}
