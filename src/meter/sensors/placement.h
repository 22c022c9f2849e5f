/* Channels whose source cannot say what they cover, and the configuration that does:
 *
 *     [channel ina226-0/power1]
 *     part = node
 */
#pragma once

#include "meter/channel.h"
#include "meter/sensors/sysroot.h"

/* Applies those sections. Call it before tree_arrange. Mistakes in them become flags. */
void placement_assign(Sysroot *root, GArray *channels, json_t *flags);

/* Call after tree_arrange. Flags a readable channel with no part, if everything else is
 * estimated. */
void placement_flag_unplaced(const GArray *channels, json_t *flags);
