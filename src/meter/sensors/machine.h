/* What this machine says about itself, for the power model and for a run's record. */
#pragma once

#include "meter/sensors/sysroot.h"
#include "model/node.h"

/* Never fails: what cannot be found out stays 0 or empty, except that `cpus` is at least 1. */
MachineFacts machine_describe(Sysroot *root);

/* Most Arm processors give no name, and go by their maker's and their core's numbers. */
char *machine_processor_name(const MachineFacts *facts);

/* Whether its processors are AMD's, or Hygon's of the same design. */
gboolean machine_is_amd(const MachineFacts *facts);
