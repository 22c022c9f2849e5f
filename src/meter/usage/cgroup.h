/* The control group that a scheduler or a container runtime made for the job.
 *
 * It holds tasks that are not our descendants, such as those of srun, and says how much of the
 * machine the job was given. Both versions of the interface are read, wherever they are mounted.
 */
#pragma once

#include <sys/types.h>

#include "meter/sensors/sysroot.h"

typedef struct Cgroups Cgroups;

/* With `step_only`, a Slurm job's other steps are not part of what is measured. */
Cgroups *cgroups_open(Sysroot *root, int machine_cpus, gboolean step_only);
void cgroups_close(Cgroups *cgroups);

/* "scheduler", "container", or NULL where the job has no group of its own. */
const char *cgroups_kind(const Cgroups *cgroups);

/* How many CPUs the group is limited to; 0 if it may use all. */
double cgroups_cpus(const Cgroups *cgroups);

/* Whether that limit is on a group that is known to be the job's alone. */
gboolean cgroups_limit_is_the_jobs(const Cgroups *cgroups);

/* A name that is the same for all processes within that limit, or NULL if there is none. */
const char *cgroups_allocation(const Cgroups *cgroups);

/* The CPU time of the job's group since it was opened. */
double cgroups_cpu_s(Cgroups *cgroups);

/* The CPU time of containers that the job started through a daemon such as Docker's. It tracks one
 * container for each of the job's `n_clients` client processes, from those that started after
 * `since_s` on the boot clock. */
double cgroups_containers_cpu_s(Cgroups *cgroups, guint n_clients, double since_s);

/* The CPUs that a scheduler has confined a process's job to, or NULL if there is no proof of that.
 */
GArray *cgroups_scheduled_cpus(Sysroot *root, pid_t pid);

/* The folder of this process's own group for a controller, or NULL. */
char *cgroups_own_folder(const char *controller, gboolean *is_v2);
