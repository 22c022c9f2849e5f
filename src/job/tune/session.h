/* One invocation of `tune`. It connects a study to the runner, the trial log and the progress
 * bar. */
#pragma once

#include "job/tune/runner.h"

/* Returns the stored result, even if the search was interrupted. Resumes the last such search,
 * unless `is_fresh`. */
json_t *tune_session_run(const TuneSpec *spec, Sensors *sensors, Runner *runner, gboolean is_fresh,
                         GError **error);
