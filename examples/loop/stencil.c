/* Heat spreading over a plate. Both grids stay on the devices, so after the first step a device
 * receives only the rows next to its own. */
#include "example.h"

#define STEPS 100

#pragma omp declare target
static void relax_row(size_t n, size_t i, const double *now, double *next)
{
    for (size_t at = i * n + 1; at < (i + 1) * n - 1; at++)
        next[at] = (now[at - n] + now[at + n] + now[at - 1] + now[at + 1]) / 4;
}
#pragma omp end declare target

int main(int argc, char **argv)
{
    size_t n = example_size(argc, argv, 1000), size = n * n * sizeof(double);
    double *grids[2], *serial[2];
    for (int i = 0; i < 2; i++) {
        grids[i] = example_numbers(n * n);
        serial[i] = memcpy(example_numbers(n * n), grids[i], size);
    }

    JouleryLoop *loop = example_loop("stencil", argc, argv);
    example_add_devices(loop, NULL, NULL);
    JouleryArray grid = {grids[0], sizeof(double), n, n, JOULERY_ROWS, JOULERY_READ | JOULERY_KEEP};
    grid.halo = 1;
    joulery_loop_associate(loop, &grid);
    /* A row's two ends are not written, so it is read as well, to keep them. */
    grid.host = grids[1];
    grid.access |= JOULERY_WRITE;
    grid.halo = 0;
    joulery_loop_associate(loop, &grid);

    for (int step = 0; step < STEPS; step++) {
        double *now = grids[step % 2], *next = grids[1 - step % 2];
        int status;
        JOULERY_FOR(status, loop, i, 1, n - 1, { relax_row(n, i, now, next); });
        example_check(loop, status);
        joulery_loop_swap(loop, now, next);
    }

    for (int step = 0; step < STEPS; step++) {
        for (size_t i = 1; i < n - 1; i++)
            relax_row(n, i, serial[step % 2], serial[1 - step % 2]);
    }
    return example_finish(loop, memcmp(grids[STEPS % 2], serial[STEPS % 2], size) == 0);
}
