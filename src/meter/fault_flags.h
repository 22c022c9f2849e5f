/* A meter's faults, in words. Private to meter/. */
#pragma once

#include "base/json.h"
#include "meter/track.h"

void flags_add_faults(json_t *flags, const Track *track, int64_t start_ns);
void flags_add_denials(json_t *flags, const GArray *all, const Track *tracks);
void flags_add_sleep(json_t *flags, int64_t asleep_ns);
