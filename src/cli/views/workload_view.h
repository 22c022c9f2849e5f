#pragma once

#include "base/json.h"

/* Prints a summary's activity and counters, if it has any. */
void workload_print(const json_t *summary, FILE *stream);
