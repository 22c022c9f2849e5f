/* The CPU time of a Slurm job's other steps on this node, where Slurm gives the job no cgroup.
 *
 * A step's tasks descend from a slurmstepd whose process title names the job. Their CPU time can no
 * longer be read once they exit, so they are polled as often as a small CPU budget allows.
 */
#pragma once

#include <stdint.h>

#include "meter/usage/descendants.h"

typedef struct SlurmSteps SlurmSteps;

/* NULL unless this process descends from a slurmstepd that it can see. */
SlurmSteps *slurm_steps_open(void);
void slurm_steps_close(SlurmSteps *steps);

/* Since slurm_steps_open. `visit` is as for descendants_use. */
double slurm_steps_cpu_s(SlurmSteps *steps, ProcessVisitor visit, gpointer data);

/* Polls the steps if the budget allows. It is cheap to call often. */
void slurm_steps_poll(SlurmSteps *steps, int64_t now_ns);
