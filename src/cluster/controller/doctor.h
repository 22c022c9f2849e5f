/* Checks a site's set-up from wherever it is run. It changes nothing. */
#pragma once

#include "base/json.h"

/* An array of {"check", "ok"} with, for each that failed, a "remedy" that names what to add. */
json_t *doctor_examine(void);
