/* From steps to a calibration. This does no I/O. */
#pragma once

#include "job/calibrate/step.h"

/* `steps` start with the idle one. Fails where they had no meter, or too little range of load. */
Calibration *calibration_fit(const GArray *steps, const MachineFacts *machine, GError **error);
