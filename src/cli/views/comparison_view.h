/* The document of `joulery compare`, as a table for people. */
#pragma once

#include "base/json.h"

void comparison_print(const json_t *comparison, FILE *stream);
