#pragma once

#include "base/json.h"

/* Prints one simulation's figures, or a table that compares several with the first. */
void sim_results_print(const json_t *results, FILE *stream);
