/* What contains what, so that nothing is counted twice.
 *
 * - Of channels on the same part, the first that can be read is used.
 * - Of nested parts within a component, the outermost is counted and the rest are detail.
 * - Where a GPU's sensor covers the processors and their memory, their own channels are detail.
 * - The outermost of node, platform and module is the container.
 * - An estimate is counted only where no sensor covers its part, and else stands by.
 */
#pragma once

#include "meter/channel.h"

/* Sets each channel's `component`, `role`, `parent` and `doubles`, and makes the names unique. */
void tree_arrange(GArray *channels);

/* Whether a counted channel lies within a container. */
gboolean tree_is_contained(const GArray *channels, const Channel *channel);

/* The index of the estimate that can stand in for a measured channel, or -1. */
int tree_estimate_for(const GArray *channels, const Channel *channel);

/* Whether a denied channel leaves a gap, which no sensor that can be read fills. */
gboolean tree_is_missed(const GArray *channels, const Channel *channel);
