/* What `tune` is about to try, and what it found, as people read it in a terminal. */
#pragma once

#include "base/json.h"

void tuning_print_space(const json_t *dimensions, const json_t *notes, FILE *stream);
void tuning_print(const json_t *search, FILE *stream);
