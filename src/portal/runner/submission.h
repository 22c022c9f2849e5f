/* One submission from start to end: build the sandbox, compile, then measure each run. */
#pragma once

#include "base/json.h"

/* The job's folder is also the store for its runs. See job_folder.h for the spec and result. */
json_t *submission_run(json_t *spec, const char *folder);
