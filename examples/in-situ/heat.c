#include "heat.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>

#define DIFFUSION 0.24 /* the explicit scheme is stable below 0.25 */

Plate plate_new(int size)
{
    size_t cells = (size_t)size * size;
    Plate plate = {size, 0, calloc(cells, sizeof(double)), calloc(cells, sizeof(double))};
    if (!plate.now || !plate.next)
        err(1, "cannot hold a plate of %d by %d", size, size);
    return plate;
}

void plate_free(Plate *plate)
{
    free(plate->now);
    free(plate->next);
}

static void apply_source(Plate *plate)
{
    long n = plate->size, radius = n / 16;
    double angle = (double)plate->step * 0.005;
    long row = lround(n * (0.5 + 0.3 * sin(angle))), column = lround(n * (0.5 + 0.3 * cos(angle)));
    for (long i = -radius; i <= radius; i++) {
        for (long j = -radius; j <= radius; j++) {
            if (i * i + j * j <= radius * radius)
                plate->now[(row + i) * n + column + j] = 1;
        }
    }
}

void plate_advance(Plate *plate, int steps)
{
    long n = plate->size;
    for (int step = 0; step < steps; step++, plate->step++) {
        apply_source(plate);
        double *restrict now = plate->now, *restrict next = plate->next;
#pragma omp parallel for
        for (long i = 1; i < n - 1; i++) {
#pragma omp simd
            for (long at = i * n + 1; at < (i + 1) * n - 1; at++) {
                double around = now[at - 1] + now[at + 1] + now[at - n] + now[at + n];
                /* The plate also cools, towards a floor that keeps the numbers normal. */
                next[at] = 0.998 * (now[at] + DIFFUSION * (around - 4 * now[at])) + 1e-9;
            }
        }
        plate->now = next;
        plate->next = now;
    }
}
