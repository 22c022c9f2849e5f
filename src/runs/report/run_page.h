/* The page of `joulery report`, for some sides (see sides.h). */
#pragma once

#include "base/json.h"

json_t *run_page_new(const json_t *sides, GError **error);
