/* From a scheduler's numbering of CPUs to the kernel's. */
#pragma once

#include "sense/sysroot.h"
#include "wire/request.h"

/* Slurm numbers a node's `n_node_cpus` socket by socket and core by core, and may count cores where
 * the kernel counts threads. Returns the kernel's CPUs for those in the request, or all of them if
 * the job has the whole node. */
GArray *topology_cpus_of(Sysroot *root, const Request *request);
