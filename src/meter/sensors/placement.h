/* Channels whose source cannot say what they cover, and the configuration that does:
 *
 *     [channel ina226-0/power1]
 *     part = node
 */
#pragma once

#include "meter/channel.h"
#include "meter/sensors/sysroot.h"

/* Before the tree is arranged. Mistakes in the configuration become flags. */
void placement_assign(Sysroot *root, GArray *channels, json_t *flags);

/* After it: flags a machine that is wholly estimated beside a channel that nobody has placed. */
void placement_flag_unplaced(const GArray *channels, json_t *flags);
