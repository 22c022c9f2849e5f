/* What the examples share: their arguments, their devices, and a table of the shares.
 *
 *     PROGRAM [SIZE [static|adaptive|split|quick [time|energy|edp]]]
 */
#pragma once

#include <err.h>
#include <joulery/loop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define USAGE "usage: PROGRAM [SIZE [static|adaptive|split|quick [time|energy|edp]]]"

static inline size_t example_size(int argc, char **argv, size_t by_default)
{
    char *rest = NULL;
    size_t size = argc > 1 ? strtoul(argv[1], &rest, 10) : by_default;
    if (size < 1 || size > 100000000 || (rest && *rest))
        errx(2, USAGE);
    return size;
}

static inline int example_choice(const char *word, const char *const *words)
{
    for (int i = 0; words[i]; i++) {
        if (strcmp(word, words[i]) == 0)
            return i;
    }
    errx(2, USAGE);
}

static inline JouleryLoop *example_loop(const char *name, int argc, char **argv)
{
    static const char *const SCHEDULES[] = {"static", "adaptive", "split", "quick", NULL};
    static const char *const OBJECTIVES[] = {"time", "energy", "edp", NULL};
    JouleryLoop *loop = joulery_loop_new(
        (JoulerySchedule)example_choice(argc > 2 ? argv[2] : "adaptive", SCHEDULES),
        (JouleryObjective)example_choice(argc > 3 ? argv[3] : "time", OBJECTIVES));
    joulery_loop_set_name(loop, name);
    return loop;
}

static inline void example_check(const JouleryLoop *loop, int status)
{
    if (status)
        errx(1, "%s", joulery_loop_error(loop));
}

/* Small whole numbers, whose sums are exact in any order. */
static inline double *example_numbers(size_t count)
{
    double *numbers = (double *)calloc(count, sizeof *numbers);
    if (!numbers)
        err(1, "cannot allocate %zu numbers", count);
    for (size_t i = 0; i < count; i++)
        numbers[i] = (double)(lrand48() % 100);
    return numbers;
}

/* Frees the loop, and returns the exit status. */
static inline int example_finish(JouleryLoop *loop, bool is_right)
{
    printf("%-10s %12s %12s %12s %12s\n", "device", "last pass", "all passes", "bytes in",
           "bytes out");
    JouleryShare share;
    for (size_t i = 0; joulery_loop_share(loop, i, &share); i++)
        printf("%-10s %12zu %12zu %12zu %12zu\n", share.name, share.iterations,
               (size_t)share.total_iterations, (size_t)share.bytes_in, (size_t)share.bytes_out);
    printf("The result %s the serial loop's.\n", is_right ? "equals" : "DIFFERS from");
    joulery_loop_free(loop);
    return !is_right;
}

#ifdef _OPENMP
#include <joulery/loop_openmp.h>

/* Every OpenMP device, and a team of the cores that are left once each has one to drive it. */
static inline void example_add_devices(JouleryLoop *loop, JouleryRange *run, void *data)
{
    int cores = omp_get_max_threads() - omp_get_num_devices();
    example_check(loop, joulery_loop_add_team(loop, "cpu", cores > 1 ? cores : 1, run, data));
    for (int device = 0; device < omp_get_num_devices(); device++) {
        char name[32];
        snprintf(name, sizeof name, "target%d", device);
        example_check(loop, joulery_loop_add_openmp(loop, name, device, run, data));
    }
}
#endif
