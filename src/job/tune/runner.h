/* Carries out trials: builds, prepares, measures and checks. */
#pragma once

#include "job/tune/spec.h"
#include "meter/sensors/sensors.h"

typedef struct Runner Runner;

/* Both must outlast it. */
Runner *runner_new(const TuneSpec *spec, Sensors *sensors);
void runner_free(Runner *runner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Runner, runner_free)

/* Builds a point, unless the latest build serves for it. */
gboolean runner_build(Runner *runner, GridPoint point, GError **error);

/* Returns the trial, whatever its outcome, or NULL if we were interrupted. The command is ended
 * as hung after `timeout_s`, or once it passes the limits and so cannot win. */
json_t *runner_try(Runner *runner, GridPoint point, const char *role, double timeout_s,
                   JobLimits limits);

/* The signal that interrupted us, or 0. */
int runner_interrupt(const Runner *runner);
