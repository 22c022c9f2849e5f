/* The "phases" and "params" of a summary, as tables for people. */
#pragma once

#include "base/json.h"

/* Prints nothing if there are no phases. */
void phases_print(const json_t *summary, FILE *stream);
