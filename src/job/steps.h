/* The CPU time of a Slurm job's other steps on this node, where Slurm gives the job no cgroup.
 *
 * A step's tasks descend from a slurmstepd that names the job in its title. Their account goes with
 * them, so they are looked at as often as a small budget allows.
 */
#pragma once

#include <stdint.h>

#include "job/descendants.h"

typedef struct Steps Steps;

/* NULL unless this process descends from a slurmstepd that it can see. */
Steps *steps_open(void);
void steps_close(Steps *steps);

/* Since steps_open. `visit` is as for descendants_spent. */
double steps_cpu_s(Steps *steps, ProcessVisitor visit, gpointer data);

/* Keeps up between counts. It may be called as often as one likes. */
void steps_glance(Steps *steps, int64_t now_ns);
