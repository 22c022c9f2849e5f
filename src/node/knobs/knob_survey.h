/* Lists the machine's controls for `joulery sensors`, and writes nothing. */
#pragma once

#include "node/knobs/knob.h"

/* An object for each control, which describes its first device: "name", "devices", "now", and
 * either "min" and "max" or "choices". Returns NULL if a driver hangs; its thread then still uses
 * `root`, which must not be freed. */
json_t *knobs_survey(Sysroot *root);
