/* The least and the most that a part can draw.
 *
 * The bounds lie far outside any real device, because an honest sensor must never fail them. They
 * owe nothing to the power models, which can be wrong by more than the faults that are sought.
 */
#pragma once

#include "meter/channel.h"

/* Sets the bounds that hold for its part on any machine. A `max_w` that is set already stays. */
void bounds_set(Channel *channel);

typedef struct {
    int sockets;
    int cores, threads; /* of one socket */
    double tdp_w;       /* of one socket; 0 if it is not known */
} Processors;

/* Narrows them for a machine with x86 processors. */
void bounds_narrow_to_x86(Channel *channel, Processors processors);

/* Narrows a node's by what it holds. */
void bounds_narrow_to_node(Channel *channel, int sockets, int gpus);

/* Narrow a GPU's by the highest power limit that it can be given, and by NVIDIA's name for it. */
void bounds_narrow_to_gpu_limit(Channel *channel, double limit_w);
void bounds_narrow_to_gpu_model(Channel *channel, const char *model);

/* Whether a single reading of power can be true. Only a mean is held against `min_w`, but a part
 * that has one never draws nothing at all. */
static inline gboolean bounds_allow(const Channel *channel, double power_w)
{
    return power_w <= channel->max_w && (channel->min_w > 0 ? power_w > 0 : power_w >= 0);
}
