/* The control groups that bound a sandbox's memory and processes.
 *
 * They are made below the caller's own, so whatever limits the server limits its jobs too.
 */
#pragma once

#include <glib.h>

typedef struct SandboxCgroups SandboxCgroups;

/* Version 2 hands controllers down only from a group with no process in it, so a server that has
 * been given a group of its own moves into a leaf. Call it before starting any thread. */
void sandbox_cgroups_make_room(void);

SandboxCgroups *sandbox_cgroups_new(double memory_bytes, double processes, GError **error);

/* Removes the groups, which must be empty by now. */
void sandbox_cgroups_free(SandboxCgroups *cgroups);

/* Moves the calling process in. It is safe between fork and exec. */
gboolean sandbox_cgroups_enter(const SandboxCgroups *cgroups);

/* Whether the kernel has killed a process for the lack of memory. */
gboolean sandbox_cgroups_ran_out_of_memory(const SandboxCgroups *cgroups);
