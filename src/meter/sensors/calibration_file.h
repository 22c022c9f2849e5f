/* Calibrations on disk. A file is named after its kind of machine, so one folder serves a whole
 * site, and a copy works on any machine of that kind. */
#pragma once

#include "meter/sensors/sysroot.h"
#include "model/calibration.h"

/* The user's calibration for this machine, else the site's, else NULL. A bad file is flagged. */
Calibration *calibration_find(Sysroot *root, const MachineFacts *machine, json_t *flags);

/* The path of the user's calibration for this machine. */
char *calibration_own_path(const MachineFacts *machine);

/* The document, to which the caller may add how it was made. */
json_t *calibration_to_json(const Calibration *calibration, const MachineFacts *machine);
