/* One submission from start to end: build the sandbox, compile, then measure each run. */
#pragma once

#include "base/json.h"

/* The job's folder is also the store of its runs. order.h describes the order and the result. */
json_t *submission_run(json_t *order, const char *folder);
