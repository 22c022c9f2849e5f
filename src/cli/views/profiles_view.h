/* The document of `joulery fit`, for a terminal. */
#pragma once

#include "base/json.h"

void profiles_print(const json_t *profiles, FILE *stream);
