/* Stars that attract each other in a plane.
 *
 *     nbody STARS STEPS
 *
 * Each pair is visited once, so the first stars have the most partners, and threads that get equal
 * numbers of stars do not get equal work.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <joulery.h>

#define MAX_STARS 20000
#define STEP 1e-3
#define SOFTENING 1e-2

static double x[MAX_STARS], y[MAX_STARS], speed_x[MAX_STARS], speed_y[MAX_STARS];

static void attract(long n)
{
#pragma omp parallel for schedule(runtime) reduction(+ : speed_x[:n], speed_y[:n])
    for (long i = 0; i < n; i++) {
        for (long j = i + 1; j < n; j++) {
            double dx = x[j] - x[i], dy = y[j] - y[i], square = dx * dx + dy * dy + SOFTENING;
            double pull = STEP / ((double)n * square * sqrt(square));
            speed_x[i] += pull * dx;
            speed_y[i] += pull * dy;
            speed_x[j] -= pull * dx;
            speed_y[j] -= pull * dy;
        }
    }
}

/* Returns the stars' mean distance from the centre. */
static double move(long n)
{
    double sum = 0;
    for (long i = 0; i < n; i++) {
        x[i] += STEP * speed_x[i];
        y[i] += STEP * speed_y[i];
        sum += hypot(x[i], y[i]);
    }
    return sum / (double)n;
}

int main(int argc, char **argv)
{
    long n = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (n < 1 || n > MAX_STARS) {
        fprintf(stderr, "usage: nbody STARS STEPS, with STARS from 1 to %d\n", MAX_STARS);
        return 2;
    }
    for (long i = 0; i < n; i++) {
        x[i] = sqrt((double)i / (double)n) * cos(2.4 * (double)i);
        y[i] = sqrt((double)i / (double)n) * sin(2.4 * (double)i);
    }
    double radius = 0;
    for (long steps = strtol(argv[2], NULL, 10); steps > 0; steps--) {
        joulery_region_begin("attract");
        attract(n);
        joulery_region_end("attract");
        radius = move(n);
        joulery_work(1);
    }
    printf("mean radius %.4f\n", radius);
    return 0;
}
