/* The other runs that are being measured on this node, whoever's they are.
 *
 * A run inside another is a part of it. So a run competes only with its siblings, and with the
 * siblings of the runs that enclose it.
 */
#pragma once

#include "meter/sensors/sysroot.h"
#include "meter/share.h"

/* Set to the scheduler's job id for a measured command. The tasks of srun are not its descendants,
 * so this is how a run among them knows that it is enclosed. */
#define ENCLOSING_JOB_VARIABLE "JOULERY_ENCLOSING_JOB"

typedef struct OtherRuns OtherRuns;

/* Announces the run of a process. Runs share an allocation if they give the same name for it. With
 * no allocation, `allocated_cpus` is 0. `gpus` has a bit for each GPU that the run is charged for.
 */
OtherRuns *other_runs_join(Sysroot *root, pid_t pid, const char *allocation, double allocated_cpus,
                           unsigned gpus);
void other_runs_leave(OtherRuns *runs);

void other_runs_set_gpus(OtherRuns *runs, unsigned gpus);

/* Looks for the others. It may be called at every sample, and limits its own cost. */
void other_runs_poll(OtherRuns *runs, int64_t now_ns);

/* The means since the previous call, or since joining. */
Neighbours other_runs_take_means(OtherRuns *runs, int64_t now_ns);
