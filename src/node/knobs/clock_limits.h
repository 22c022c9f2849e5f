/* The limits on a cpufreq policy's clock that are not set through its scaling_max_freq. That file
 * shows only the lowest limit of all, so they can hide what was written to it. */
#pragma once

#include "node/knobs/knob.h"

#define INTEL_PSTATE "/sys/devices/system/cpu/intel_pstate"
#define NO_TURBO INTEL_PSTATE "/no_turbo"

/* Whether the firmware, cooling or intel_pstate's own limits explain the value that a clock's knob
 * shows. */
gboolean clock_is_held_down(const Knob *knob);
