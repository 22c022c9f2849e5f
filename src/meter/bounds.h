/* The least and the most that a part can draw.
 *
 * The bounds lie far outside any real device, because an honest sensor must never fail them. They
 * owe nothing to the power models, which can be wrong by more than the faults that are sought.
 */
#pragma once

#include "meter/channel.h"

/* Sets the bounds that hold for its part on any machine. A `max_w` that is set already stays. */
void bounds_set(Channel *channel);

/* Narrows them for a machine with x86 processors, from one socket's cores, hardware threads and
 * rated power. A rating that is not known is 0. */
void bounds_narrow_to_x86(Channel *channel, int cores, int threads, double tdp_w);

/* Whether a single reading of power can be true. Only a mean is held against `min_w`, but a part
 * that has one never draws nothing at all. */
static inline gboolean bounds_allow(const Channel *channel, double power_w)
{
    return power_w <= channel->max_w && (channel->min_w > 0 ? power_w > 0 : power_w >= 0);
}
