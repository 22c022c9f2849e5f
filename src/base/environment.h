/* The few environment variables that a run records. Others may hold secrets, and are never read. */
#pragma once

#include "base/json.h"

/* Those that are set in this process, as an object. */
json_t *environment_select(void);

/* Such an object as NAME=value strings. */
GStrv environment_from_json(json_t *variables);

/* A variable that holds a whole number, or the fallback. */
int environment_number(const char *name, int fallback);
