/* This process's place in MPI_COMM_WORLD. */
#pragma once

#include "lib/probe/process.h"

/* Publishes the rank, once `caller` has initialized MPI, and whether the launcher disagrees. */
void world_join(Process *process, uintptr_t caller);
