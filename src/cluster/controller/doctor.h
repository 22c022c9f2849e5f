/* `joulery doctor`: checks a site's set-up from any of its machines, and changes nothing. */
#pragma once

#include "base/json.h"

/* An array of {"check", "ok"}. Each check that failed also has a "remedy". */
json_t *doctor_examine(void);
