/* JOULERY_FOR against the serial loop, on a team and all OpenMP devices. Prints how many iterations
 * were offloaded. */
#include <err.h>
#include <errno.h>
#include <joulery/loop_openmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 7,
    COLUMNS = 101,
};

static unsigned from[ROWS][COLUMNS], to[ROWS][COLUMNS];

static JouleryLoop *new_loop(JoulerySchedule schedule, size_t halo)
{
    JouleryLoop *loop = joulery_loop_new(schedule, JOULERY_MIN_TIME);
    joulery_loop_add_team(loop, "cpu", 2, NULL, NULL);
    for (int device = 0; device <= omp_get_num_devices(); device++) {
        int status = joulery_loop_add_openmp(loop, "target", device, NULL, NULL);
        if (status != (device < omp_get_num_devices() ? 0 : ENODEV))
            errx(1, "adding device %d gave %d", device, status);
    }
    JouleryArray array = {from, sizeof **from, ROWS, COLUMNS, JOULERY_COLUMNS, JOULERY_READ, halo};
    joulery_loop_associate(loop, &array);
    array = (JouleryArray){to, sizeof **to, ROWS, COLUMNS, JOULERY_COLUMNS, JOULERY_WRITE};
    joulery_loop_associate(loop, &array);
    return loop;
}

static void check_pass(JouleryLoop *loop, size_t end)
{
    unsigned(*a)[COLUMNS] = from, (*b)[COLUMNS] = to, weights[] = {3, 5};
    for (size_t i = 0; i < ROWS * COLUMNS; i++)
        from[i / COLUMNS][i % COLUMNS] = i * i * (end + 1);
    memset(to, 0, sizeof to);
    int status, k;
    unsigned sum = 9;
    JOULERY_FOR_WITH(status, loop, j, 1, end, (private(k) reduction(+ : sum)), (map(to : weights) collapse(2)), {
        for (k = 0; k < ROWS; k++) {
            b[k][j] = weights[0] * a[k][j - 1] + weights[1] * a[k][j + 1];
            sum += b[k][j];
        }
    });
    if (status)
        errx(1, "%s", joulery_loop_error(loop));
    for (size_t j = 0; j < COLUMNS; j++) {
        for (int i = 0; i < ROWS; i++) {
            if (to[i][j] != (j > 0 && j < end ? 3 * from[i][j - 1] + 5 * from[i][j + 1] : 0))
                errx(1, "row %d, column %zu is wrong", i, j);
            sum -= to[i][j];
        }
    }
    if (sum != 9)
        errx(1, "the sum is wrong");
}

static void check_refusals(void)
{
    JouleryLoop *loop = new_loop(JOULERY_STATIC, 0);
    int copied, reduced, spare[COLUMNS] = {0}, sum = 0;
    JOULERY_FOR_WITH(copied, loop, j, 0, COLUMNS, (), (map(tofrom : spare)), { spare[j] = 1; });
    JOULERY_FOR_WITH(reduced, loop, j, 0, COLUMNS, (), (reduction(+ : sum)), { sum++; });
    if (copied != EINVAL || reduced != EINVAL || spare[0] || sum)
        errx(1, "a clause that devices cannot share was let through");
    joulery_loop_free(loop);
}

/* $1 is the halo to declare, of which the body needs 1. */
int main(int argc, char **argv)
{
    size_t offloaded = 0;
    for (JoulerySchedule schedule = JOULERY_STATIC; schedule <= JOULERY_QUICK; schedule++) {
        JouleryLoop *loop = new_loop(schedule, argc > 1 ? strtoul(argv[1], NULL, 10) : 1);
        static const size_t ENDS[] = {COLUMNS - 1, 0, 1, 2, 50, 3, COLUMNS - 1};
        for (size_t i = 0; i < sizeof ENDS / sizeof *ENDS; i++)
            check_pass(loop, ENDS[i]);
        JouleryShare share;
        for (size_t i = 1; joulery_loop_share(loop, i, &share); i++)
            offloaded += share.total_iterations;
        joulery_loop_free(loop);
    }
    check_refusals();
    printf("%zu\n", offloaded);
    return 0;
}
