/* Counts the ways to place N queens, with an OpenMP task for each square of the first rows.
 *
 *     queens N CUTOFF
 *
 * CUTOFF is how many rows make tasks. Too few leave threads idle, and too many bury the work under
 * the runtime's own.
 */
#include <stdio.h>
#include <stdlib.h>

#define MAX_SIZE 20

/* Each mask has a bit for every square of the next row that a queen attacks in that way. */
typedef struct {
    unsigned columns, left, right;
} Attacks;

static Attacks place(Attacks attacks, unsigned square)
{
    return (Attacks){attacks.columns | square, (attacks.left | square) << 1,
                     (attacks.right | square) >> 1};
}

static long count(unsigned row, Attacks attacks, long cutoff)
{
    long total = attacks.columns == row;
    unsigned safe = row & ~(attacks.columns | attacks.left | attacks.right);
    if (cutoff <= 0) {
        for (; safe; safe &= safe - 1)
            total += count(row, place(attacks, safe & -safe), 0);
        return total;
    }
    for (; safe; safe &= safe - 1) {
#pragma omp task shared(total)
        {
            long own = count(row, place(attacks, safe & -safe), cutoff - 1);
#pragma omp atomic
            total += own;
        }
    }
#pragma omp taskwait
    return total;
}

int main(int argc, char **argv)
{
    long size = argc == 3 ? strtol(argv[1], NULL, 10) : 0, total = 0;
    if (size < 1 || size > MAX_SIZE) {
        fprintf(stderr, "usage: queens N CUTOFF, with N from 1 to %d\n", MAX_SIZE);
        return 2;
    }
#pragma omp parallel
#pragma omp single
    total = count((1U << size) - 1, (Attacks){0}, strtol(argv[2], NULL, 10));
    printf("%ld solutions\n", total);
    return 0;
}
