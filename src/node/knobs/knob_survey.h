/* What a machine lets be set, for `joulery sensors`. Nothing is written. */
#pragma once

#include "node/knobs/knob.h"

/* For each control that it has: {"name", "devices", "now", and "min" and "max" or "choices"}, of
 * the first device. NULL if a driver hangs; it then goes on using the root. */
json_t *knobs_survey(Sysroot *root);
