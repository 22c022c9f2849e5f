/* One sitting of a search on this machine: it ties a study to the runner, the journal and the
 * progress bar. */
#pragma once

#include "job/tune/runner.h"

/* Returns the stored result, even if the search was interrupted. Resumes the last such search,
 * unless `is_fresh`. */
json_t *session_hold(const TuneSpec *spec, Sensors *sensors, Runner *runner, gboolean is_fresh,
                     GError **error);
