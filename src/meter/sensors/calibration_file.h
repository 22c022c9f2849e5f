/* Calibrations on disk. A file is named after its kind of machine, so one folder serves a whole
 * site, and a copy works on any machine of that kind. */
#pragma once

#include "meter/sensors/sysroot.h"
#include "model/calibration.h"

/* The user's for this machine, else the site's, else NULL. One that cannot be used is flagged. */
Calibration *calibration_find(Sysroot *root, const MachineFacts *machine, json_t *flags);

/* Where the user's own goes. */
char *calibration_own_path(const MachineFacts *machine);

/* The document, to which the caller may add how it was made. */
json_t *calibration_to_json(const Calibration *calibration, const MachineFacts *machine);
