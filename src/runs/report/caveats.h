/* What a reader should know before trusting a comparison of some sides, as flags. */
#pragma once

#include "base/json.h"

json_t *caveats_find(const json_t *sides);

/* Whether no sensor saw the processor in a run, alone or as a part of the node. */
gboolean caveats_cpu_is_estimated(const json_t *run);
