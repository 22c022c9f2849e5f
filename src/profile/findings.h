/* Where the energy went, in words. */
#pragma once

#include "base/json.h"

/* An array of sentences about a summary's `regions`. */
json_t *findings_of(const json_t *summary);
