/* One submission from start to end: build the sandbox, compile, then measure each run. */
#pragma once

#include "base/json.h"

/* The job's folder is also the store for its runs. job_folder.h describes the spec and the result.
 */
json_t *submission_run(json_t *spec, const char *folder);
