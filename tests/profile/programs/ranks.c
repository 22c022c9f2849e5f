/* A known number of MPI calls. Rank 0 runs the command in $1 while the others wait. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    double sum = 0;
    for (int i = 0; i < 10; i++) {
        double mine = rank + i, theirs, all;
        MPI_Sendrecv(&mine, 1, MPI_DOUBLE, (rank + 1) % size, 5, &theirs, 1, MPI_DOUBLE,
                     (rank + size - 1) % size, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Allreduce(&theirs, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        sum += all;
    }
    int failed = rank == 0 && argc > 1 && system(argv[1]) != 0; // NOLINT(cert-env33-c)
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d ranks: %g\n", size, sum);
    MPI_Finalize();
    return failed;
}
