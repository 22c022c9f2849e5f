/* The results of checking a machine's sensors, grouped by the name of the check. */
#pragma once

#include "base/json.h"

/* Adds to `results`, an object that is empty at first. The detail is shown if the check failed. */
void check_results_add(json_t *results, const char *check, gboolean has_passed, const char *format,
                       ...) G_GNUC_PRINTF(4, 5);

/* Prints a line for each check, and returns whether all passed. */
gboolean check_results_print(json_t *results, FILE *stream);
