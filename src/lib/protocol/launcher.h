/* What an MPI launcher or Slurm has told this process. */
#pragma once

#include <stdlib.h>

static inline int launcher_number(const char *const *variables)
{
    for (; *variables; variables++) {
        const char *value = getenv(*variables);
        if (value)
            return (int)strtol(value, NULL, 10);
    }
    return -1;
}

/* Its rank, or -1. */
static inline int launcher_rank(void)
{
    return launcher_number(
        (const char *[]){"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID", NULL});
}

/* How many ranks mpirun started, or -1. */
static inline int launcher_size(void)
{
    return launcher_number((const char *[]){"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", NULL});
}
