/* The document of `joulery sensors`, as a tree for people. */
#pragma once

#include "base/json.h"

void sensors_print(const json_t *survey, FILE *stream);
