/* A Slurm step beside the job's own, with joulery-step-task as its one task on each of some nodes.
 *
 * It overlaps the job's steps, so it takes no CPUs, memory or GPUs from them. Each task says
 * "ready N" once, gets JSON messages on its input, and ends when that does.
 */
#pragma once

#include "base/json.h"

typedef struct OverlapStep OverlapStep;

/* Returns once all tasks are ready, or after a few seconds; they may then still come. NULL if they
 * never will. `option` is a further one for srun, or NULL, and `role` the helper's argument. */
OverlapStep *overlap_step_start(char *const *nodes, const char *option, const char *role,
                                GError **error);

/* Whether all tasks were ready in time. Also gives the least and the greatest N that they
 * reported. */
gboolean overlap_step_is_ready(const OverlapStep *step, double *least, double *most);

/* To every task. Takes the message. */
void overlap_step_send(OverlapStep *step, json_t *message);

/* Whether the step has ended. Never waits. */
gboolean overlap_step_is_over(OverlapStep *step);

/* Waits for the tasks to end, and frees the step. Returns whether any said more than "ready". */
gboolean overlap_step_finish(OverlapStep *step);
