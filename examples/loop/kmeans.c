/* K-means, with a function for the devices and a reduction. The points stay on the devices, and the
 * centres are sent in every pass. */
#include <math.h>

#include "example.h"

enum {
    PASSES = 20,
    CLUSTERS = 16,
    DIMENSIONS = 8,
    TOTALS = DIMENSIONS + 1, /* of a cluster: its points' sum, and how many they are */
};

typedef struct {
    const double *points;
    double centres[CLUSTERS * DIMENSIONS];
    double totals[CLUSTERS * TOTALS];
} Clustering;

#pragma omp declare target
static size_t nearest(const double *point, const double *centres)
{
    size_t best = 0;
    double least = INFINITY;
    for (size_t k = 0; k < CLUSTERS; k++) {
        double distance = 0;
        for (size_t d = 0; d < DIMENSIONS; d++) {
            double step = point[d] - centres[k * DIMENSIONS + d];
            distance += step * step;
        }
        best = distance < least ? k : best;
        least = distance < least ? distance : least;
    }
    return best;
}

static void add_point(const double *point, const double *centres, double *totals)
{
    double *total = totals + nearest(point, centres) * TOTALS;
    for (size_t d = 0; d < DIMENSIONS; d++)
        total[d] += point[d];
    total[DIMENSIONS]++;
}
#pragma omp end declare target

static int add_points(size_t begin, size_t end, void *data)
{
    Clustering *clustering = data;
    const double *points = clustering->points, *centres = clustering->centres;
    double *totals = clustering->totals;
    if (joulery_loop_device() >= 0) {
        /* OpenMP finds the declared arrays present, under their own names. */
#pragma omp target teams distribute parallel for device(joulery_loop_device()) reduction(+ : totals[:CLUSTERS * TOTALS])
        for (size_t i = begin; i < end; i++)
            add_point(points + i * DIMENSIONS, centres, totals);
    } else {
        totals = joulery_loop_local(totals);
        for (size_t i = begin; i < end; i++)
            add_point(points + i * DIMENSIONS, centres, totals);
    }
    return 0;
}

static void move_centres(Clustering *clustering)
{
    for (size_t k = 0; k < CLUSTERS; k++) {
        const double *total = clustering->totals + k * TOTALS;
        for (size_t d = 0; d < DIMENSIONS && total[DIMENSIONS] > 0; d++)
            clustering->centres[k * DIMENSIONS + d] = total[d] / total[DIMENSIONS];
    }
    memset(clustering->totals, 0, sizeof clustering->totals);
}

int main(int argc, char **argv)
{
    size_t n = example_size(argc, argv, 200000);
    Clustering shared = {example_numbers(n * DIMENSIONS)};
    for (size_t i = 0; i < CLUSTERS * DIMENSIONS; i++)
        shared.centres[i] = shared.points[i % (n * DIMENSIONS)];
    Clustering serial = shared;

    JouleryLoop *loop = example_loop("kmeans", argc, argv);
    example_add_devices(loop, add_points, &shared);
    joulery_loop_associate(loop, &(JouleryArray){shared.points, sizeof(double), n, DIMENSIONS,
                                                 JOULERY_ROWS, JOULERY_READ | JOULERY_KEEP});
    joulery_loop_associate(loop, &(JouleryArray){shared.centres, sizeof(double), CLUSTERS,
                                                 DIMENSIONS, JOULERY_WHOLE, JOULERY_READ});
    joulery_loop_reduce(loop, shared.totals, CLUSTERS * TOTALS, JOULERY_DOUBLE, JOULERY_SUM);

    for (int pass = 0; pass < PASSES; pass++) {
        example_check(loop, joulery_loop_run(loop, n));
        move_centres(&shared);
    }

    for (int pass = 0; pass < PASSES; pass++) {
        add_points(0, n, &serial);
        move_centres(&serial);
    }
    bool is_right = true;
    for (size_t i = 0; i < CLUSTERS * DIMENSIONS; i++)
        is_right &= shared.centres[i] == serial.centres[i];
    return example_finish(loop, is_right);
}
