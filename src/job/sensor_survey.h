/* What `joulery sensors` reports: every channel, its place in the tree, and its power now. */
#pragma once

#include "meter/sensors/sensors.h"

/* Takes a fraction of a second. */
json_t *survey_sensors(Sensors *sensors);
