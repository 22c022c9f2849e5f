/* loop_timing ENGINE KERNEL ITERATIONS PASSES: the microseconds of a pass on two CPU workers,
 * at the lowest decile so that other load counts least, and a checksum. Every engine calls the same
 * kernels. */
#include <err.h>
#include <joulery/loop_openmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef WITH_STARPU
#include <starpu.h>
#endif

#include "base/clock.h"

enum {
    WORKERS = 2,
    WIDTH = 256, /* of each row */
    CENTRES = 16,
    WARM_UP = 10,
};

static double *input, *output, table[WIDTH * WIDTH];
static JouleryRange *kernel;
static JouleryLoop *loop;
static size_t iterations;

static void fill_row(size_t i, double (*cell)(const double *row, size_t j))
{
    for (size_t j = 0; j < WIDTH; j++)
        output[i * WIDTH + j] = cell(input + (i + 1) * WIDTH, j);
}

static double relaxed(const double *row, size_t j)
{
    const double *at = row + j;
    return (at[-WIDTH] + at[WIDTH] + at[-1] + at[1]) / 4;
}

static double product(const double *row, size_t j)
{
    double sum = 0;
    for (size_t k = 0; k < WIDTH; k++)
        sum += row[k] * table[j * WIDTH + k];
    return sum;
}

static double nearest_distance(const double *row, size_t j)
{
    double least = 1e300;
    for (size_t k = 0; k < CENTRES; k++) {
        double x = row[j] - table[2 * k], y = row[j + 1] - table[2 * k + 1];
        least = x * x + y * y < least ? x * x + y * y : least;
    }
    return least;
}

#define KERNEL(name, statement)                                                                    \
    static int name(size_t begin, size_t end, __attribute__((unused)) void *data)                  \
    {                                                                                              \
        for (size_t i = begin; i < end; i++)                                                       \
            (statement);                                                                           \
        return 0;                                                                                  \
    }

KERNEL(empty, (void)0)
KERNEL(stencil, fill_row(i, relaxed))
KERNEL(matmul, fill_row(i, product))
KERNEL(kmeans, fill_row(i, nearest_distance))

static void pass_serial(void)
{
    kernel(0, iterations, NULL);
}

static void pass_openmp(void)
{
#pragma omp parallel for num_threads(WORKERS)
    for (size_t part = 0; part < WORKERS; part++)
        kernel(part * iterations / WORKERS, (part + 1) * iterations / WORKERS, NULL);
}

static void pass_joulery(void)
{
    if (joulery_loop_run(loop, iterations) != 0)
        errx(1, "%s", joulery_loop_error(loop));
}

static void pass_macro(void)
{
    int status;
    JOULERY_FOR(status, loop, i, 0, iterations, { kernel(i, i + 1, NULL); });
    if (status)
        errx(1, "%s", joulery_loop_error(loop));
}

#ifdef WITH_STARPU
static void run_task(__attribute__((unused)) void *buffers[], void *argument)
{
    size_t part = (size_t)argument;
    kernel(part * iterations / WORKERS, (part + 1) * iterations / WORKERS, NULL);
}

/* The least that StarPU can be asked to do: one task for each worker, and no data to manage. */
static void pass_starpu(void)
{
    static struct starpu_codelet codelet = {.cpu_funcs = {run_task}};
    for (size_t part = 0; part < WORKERS; part++) {
        struct starpu_task *task = starpu_task_create();
        task->cl = &codelet;
        task->cl_arg = (void *)part;
        if (starpu_task_submit(task) != 0)
            errx(1, "StarPU refused a task");
    }
    starpu_task_wait_for_all();
}
#endif

typedef void Pass(void);

static Pass *start_engine(const char *name)
{
#ifdef WITH_STARPU
    if (strcmp(name, "starpu") == 0 && starpu_init(NULL) == 0 && atexit(starpu_shutdown) == 0)
        return pass_starpu;
#endif
    loop = joulery_loop_new(strcmp(name, "static") ? JOULERY_ADAPTIVE : JOULERY_STATIC,
                            JOULERY_MIN_TIME);
    for (int i = 0; i < WORKERS; i++)
        joulery_loop_add_device(loop, "cpu", kernel, NULL);
    static const char *const NAMES[] = {"serial", "openmp", "static", "adaptive", "macro"};
    Pass *passes[] = {pass_serial, pass_openmp, pass_joulery, pass_joulery, pass_macro};
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++) {
        if (strcmp(name, NAMES[i]) == 0)
            return passes[i];
    }
    errx(3, "no engine is called %s", name);
}

static int compare(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(2, "usage: loop_timing ENGINE KERNEL ITERATIONS PASSES");
    kernel = strcmp(argv[2], "stencil") == 0  ? stencil
             : strcmp(argv[2], "matmul") == 0 ? matmul
             : strcmp(argv[2], "kmeans") == 0 ? kmeans
                                              : empty;
    iterations = strtoul(argv[3], NULL, 10);
    long passes = strtol(argv[4], NULL, 10);
    input = calloc((iterations + 2) * WIDTH, sizeof *input);
    output = calloc(iterations * WIDTH, sizeof *output);
    double *times_us = calloc(passes, sizeof *times_us), sum = 0;
    for (size_t i = 0; i < (iterations + 2) * WIDTH; i++)
        input[i] = table[i % (WIDTH * WIDTH)] = (double)(i * i % 101);

    Pass *pass = start_engine(argv[1]);
    for (long i = -WARM_UP; i < passes; i++) {
        int64_t start_ns = clock_awake_ns();
        pass();
        times_us[i < 0 ? 0 : i] = (double)(clock_awake_ns() - start_ns) / NS_PER_US;
    }
    qsort(times_us, passes, sizeof *times_us, compare);
    for (size_t i = 0; i < iterations * WIDTH; i++)
        sum += output[i];
    printf("%f %.17g\n", times_us[passes / 10], sum);
    return 0;
}
