/* What a reader should know before trusting a comparison of some sides, as flags. */
#pragma once

#include "base/json.h"

json_t *caveats_find(const json_t *sides);
