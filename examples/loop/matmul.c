/* C = A B, by sharing an OpenMP target loop. Rows of A and C follow the iterations, and every
 * device needs all of B. */
#include "example.h"

#define PASSES 10

#pragma omp declare target
static void multiply_row(size_t n, size_t i, const double *a, const double *b, double *c)
{
    for (size_t j = 0; j < n; j++)
        c[i * n + j] = 0;
    for (size_t k = 0; k < n; k++) {
        for (size_t j = 0; j < n; j++)
            c[i * n + j] += a[i * n + k] * b[k * n + j];
    }
}
#pragma omp end declare target

int main(int argc, char **argv)
{
    size_t n = example_size(argc, argv, 500);
    double *a = example_numbers(n * n), *b = example_numbers(n * n), *c = example_numbers(n * n);

    JouleryLoop *loop = example_loop("matmul", argc, argv);
    example_add_devices(loop, NULL, NULL);
    const unsigned constant = JOULERY_READ | JOULERY_KEEP;
    joulery_loop_associate(loop, &(JouleryArray){a, sizeof *a, n, n, JOULERY_ROWS, constant});
    joulery_loop_associate(loop, &(JouleryArray){b, sizeof *b, n, n, JOULERY_WHOLE, constant});
    joulery_loop_associate(loop, &(JouleryArray){c, sizeof *c, n, n, JOULERY_ROWS, JOULERY_WRITE});

    for (int pass = 0; pass < PASSES; pass++) {
        int status;
        JOULERY_FOR(status, loop, i, 0, n, { multiply_row(n, i, a, b, c); });
        example_check(loop, status);
    }

    double *serial = example_numbers(n * n);
    for (size_t i = 0; i < n; i++)
        multiply_row(n, i, a, b, serial);
    return example_finish(loop, memcmp(c, serial, n * n * sizeof *c) == 0);
}
