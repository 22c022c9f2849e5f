/* This process's place in MPI_COMM_WORLD. */
#pragma once

#include "lib/probe/process.h"

/* Call after MPI_Init. Tells the meter the rank, and whether the launcher belongs to another
 * MPI. */
void world_join(Process *process, uintptr_t caller);
