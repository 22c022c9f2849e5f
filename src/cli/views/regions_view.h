/* A summary's regions, for a terminal. */
#pragma once

#include "base/json.h"

/* Prints nothing if there are no regions and no work. Brief output has only the largest rows. */
void regions_print(const json_t *summary, gboolean is_brief, FILE *stream);
