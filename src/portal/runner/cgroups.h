/* The control groups that bound a sandbox's memory and processes.
 *
 * They are made below the caller's own, so the server's limits also apply to its jobs.
 */
#pragma once

#include <glib.h>

typedef struct SandboxCgroups SandboxCgroups;

/* In cgroup v2, a group can enable controllers for its children only if it has no processes. So a
 * server with a delegated group moves itself into a child of it. Call it before starting threads.
 */
void sandbox_cgroups_prepare(void);

SandboxCgroups *sandbox_cgroups_new(double memory_bytes, double processes, GError **error);

/* Removes the groups, which must be empty by now. */
void sandbox_cgroups_free(SandboxCgroups *cgroups);

/* Moves the calling process in. It is safe between fork and exec. */
gboolean sandbox_cgroups_enter(const SandboxCgroups *cgroups);

/* Whether the kernel has killed a process for the lack of memory. */
gboolean sandbox_cgroups_ran_out_of_memory(const SandboxCgroups *cgroups);
