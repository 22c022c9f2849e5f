/* Lists of values as users write them: "a,b", "dynamic\,10", "1..8", "100..500+100", "1..64*2". */
#pragma once

#include "base/json.h"

/* An array of strings. `trims` takes the blanks off each. `what` names the list in an error. */
json_t *values_parse(const char *what, const char *text, gboolean trims, GError **error);
