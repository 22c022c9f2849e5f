/* Counts the primes below a limit. The ranks take blocks of numbers in turn. */
#include <mpi.h>
#include <stdio.h>

#define LIMIT 1000000
#define BLOCK 1000

static int is_prime(int n)
{
    for (int d = 2; d * d <= n; d++) {
        if (n % d == 0)
            return 0;
    }
    return 1;
}

int main(int argc, char **argv)
{
    int rank, size, mine = 0, count = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int n = 2; n < LIMIT; n++) {
        if (n / BLOCK % size == rank)
            mine += is_prime(n);
    }
    MPI_Reduce(&mine, &count, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d primes below %d, on %d ranks\n", count, LIMIT, size);
    MPI_Finalize();
}
