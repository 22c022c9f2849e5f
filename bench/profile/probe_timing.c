/* The cost of each event that the probes see. Prints a line "NAME NANOSECONDS" for each, from the
 * best of many short batches, which other load on the machine does not reach. */
#include <joulery.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

enum {
    BATCH = 200,
    FIBONACCI = 12,
    FIBONACCI_TASKS = 464,
};

static volatile long sink;
static long batches = 100;

static void time_best(const char *name, void (*batch)(void), int events)
{
    double best_ns = 1e18;
    for (int i = 0; i < batches; i++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        batch();
        clock_gettime(CLOCK_MONOTONIC, &end);
        double ns =
            (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
        best_ns = ns < best_ns ? ns : best_ns;
    }
    printf("%s %.1f\n", name, best_ns / events);
}

static void region_pairs(void)
{
    for (int i = 0; i < BATCH; i++) {
        joulery_region_begin("exchange_halo");
        joulery_region_end("exchange_halo");
    }
}

static void parallels(void)
{
    for (int i = 0; i < BATCH; i++) {
#pragma omp parallel
        (void)sink;
    }
}

static void barriers(void)
{
#pragma omp parallel
    for (int i = 0; i < BATCH; i++) {
#pragma omp barrier
    }
}

static long fibonacci(int n)
{
    if (n < 2)
        return n;
    long a, b;
#pragma omp task shared(a)
    a = fibonacci(n - 1);
#pragma omp task shared(b)
    b = fibonacci(n - 2);
#pragma omp taskwait
    return a + b;
}

static void tasks(void)
{
#pragma omp parallel
#pragma omp single
    sink = fibonacci(FIBONACCI);
}

#ifdef WITH_MPI
static void mpi_calls(void)
{
    for (int i = 0; i < BATCH; i++)
        MPI_Barrier(MPI_COMM_WORLD);
}
#endif

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "";
    if (argc > 2)
        batches = strtol(argv[2], NULL, 10);
    if (strcmp(what, "regions") == 0)
        time_best("pair", region_pairs, BATCH);
    if (strcmp(what, "openmp") == 0) {
        time_best("parallel", parallels, BATCH);
        time_best("barrier", barriers, BATCH);
        time_best("task", tasks, FIBONACCI_TASKS);
    }
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
    time_best("mpi", mpi_calls, BATCH);
    MPI_Finalize();
#endif
    return 0;
}
