/* A malleable MPI program: Jacobi's method for the heat in a square plate with one hot edge.
 *
 *     jacobi SIZE ITERATIONS CHECKPOINT
 *
 * Each rank holds a band of rows. When the cluster wants the job at another size, the ranks write
 * the whole plate to one file and exit. Any number of ranks can go on from that file, and the
 * answer is the same to the last bit.
 */
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <joulery.h>

#define ITERATIONS_PER_CHECK 10

typedef struct {
    int rank, n_ranks;
    int size, first_row, n_rows;
    int iteration;
    double *now, *next; /* with a row of the neighbours' above and below */
} Plate;

static double *row(const Plate *plate, double *cells, int index)
{
    return cells + (size_t)(index + 1) * plate->size;
}

static void exchange_edges(Plate *plate)
{
    int above = plate->rank > 0 ? plate->rank - 1 : MPI_PROC_NULL;
    int below = plate->rank + 1 < plate->n_ranks ? plate->rank + 1 : MPI_PROC_NULL;
    MPI_Sendrecv(row(plate, plate->now, 0), plate->size, MPI_DOUBLE, above, 0,
                 row(plate, plate->now, plate->n_rows), plate->size, MPI_DOUBLE, below, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(row(plate, plate->now, plate->n_rows - 1), plate->size, MPI_DOUBLE, below, 0,
                 row(plate, plate->now, -1), plate->size, MPI_DOUBLE, above, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static void iterate(Plate *plate)
{
    exchange_edges(plate);
    for (int i = 0; i < plate->n_rows; i++) {
        const double *here = row(plate, plate->now, i);
        double *result = row(plate, plate->next, i);
        for (int j = 1; j < plate->size - 1; j++)
            result[j] =
                (here[j - plate->size] + here[j + plate->size] + here[j - 1] + here[j + 1]) / 4;
    }
    double *spare = plate->now;
    plate->now = plate->next;
    plate->next = spare;
    plate->iteration++;
}

static void check(int is_fine, const char *action, const char *path)
{
    if (is_fine)
        return;
    fprintf(stderr, "jacobi: cannot %s %s\n", action, path);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

/* The file has the size and the iteration, and then the rows. */
static void transfer(Plate *plate, FILE *file, int is_writing, const char *path)
{
    int header[] = {plate->size, plate->iteration};
    size_t n_cells = (size_t)plate->n_rows * plate->size;
    double *cells = row(plate, plate->now, 0);
    long offset = (long)(sizeof header + (size_t)plate->first_row * plate->size * sizeof *cells);
    check(file &&
              (is_writing ? fwrite(header, sizeof header, 1, file)
                          : fread(header, sizeof header, 1, file)) == 1 &&
              header[0] == plate->size && fseek(file, offset, SEEK_SET) == 0 &&
              (is_writing ? fwrite(cells, sizeof *cells, n_cells, file)
                          : fread(cells, sizeof *cells, n_cells, file)) == n_cells &&
              fclose(file) == 0,
          is_writing ? "write" : "go on from", path);
    plate->iteration = header[1];
}

/* The ranks write in turn, which is safe on NFS, and the old checkpoint stays until the new is
 * whole. */
static void save(Plate *plate, const char *path)
{
    char draft[4096];
    snprintf(draft, sizeof draft, "%s.new", path);
    for (int rank = 0; rank < plate->n_ranks; rank++) {
        if (rank == plate->rank)
            transfer(plate, fopen(draft, rank == 0 ? "w" : "r+"), 1, draft);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    check(plate->rank > 0 || rename(draft, path) == 0, "replace", path);
}

static int is_resize_wanted(const Plate *plate)
{
    int is_wanted = plate->rank == 0 && joulery_resize_wanted();
    MPI_Bcast(&is_wanted, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return is_wanted;
}

/* A sum of integers, which does not depend on how the rows are shared out. */
static uint64_t checksum(const Plate *plate)
{
    uint64_t own = 0, all = 0, bits = 0;
    for (size_t i = 0; i < (size_t)plate->n_rows * plate->size; i++) {
        memcpy(&bits, row(plate, plate->now, 0) + i, sizeof bits);
        own += bits * (2 * ((size_t)plate->first_row * plate->size + i) + 1);
    }
    MPI_Reduce(&own, &all, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    return all;
}

static int solve(Plate *plate, int n_iterations, const char *path)
{
    FILE *file = fopen(path, "r");
    if (file)
        transfer(plate, file, 0, path);
    if (plate->rank == 0)
        printf("iteration %d on %d ranks\n", plate->iteration, plate->n_ranks);
    fflush(stdout);
    while (plate->iteration < n_iterations) {
        iterate(plate);
        if (plate->iteration % ITERATIONS_PER_CHECK == 0 && is_resize_wanted(plate)) {
            save(plate, path);
            return JOULERY_EXIT_RESIZE;
        }
    }
    uint64_t sum = checksum(plate);
    if (plate->rank == 0) {
        printf("checksum %016" PRIx64 "\n", sum);
        remove(path);
    }
    return 0;
}

int main(int argc, char **argv)
{
    Plate plate = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &plate.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &plate.n_ranks);
    plate.size = argc == 4 ? (int)strtol(argv[1], NULL, 10) : 0;
    check(plate.size > 0 && plate.size >= plate.n_ranks, "run without",
          "SIZE ITERATIONS CHECKPOINT, and a row for each rank");

    plate.first_row = (int)((long)plate.size * plate.rank / plate.n_ranks);
    plate.n_rows = (int)((long)plate.size * (plate.rank + 1) / plate.n_ranks) - plate.first_row;
    size_t n_cells = (size_t)(plate.n_rows + 2) * plate.size;
    double *cells = calloc(2 * n_cells, sizeof *cells);
    check(cells != NULL, "allocate", "the plate");
    plate.now = cells;
    plate.next = cells + n_cells;
    for (int j = 0; plate.rank == 0 && j < plate.size; j++)
        plate.now[j] = plate.next[j] = 100;

    int status = solve(&plate, (int)strtol(argv[2], NULL, 10), argv[3]);
    free(cells);
    MPI_Finalize();
    return status;
}
