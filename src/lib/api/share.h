/* The region of a device's share of a loop. */
#pragma once

#include <stdint.h>

/* As joulery_region_begin, but the region counts `iterations` as its calls, and other threads'
 * regions are never taken to be inside it. */
void region_begin_share(const char *name, uint64_t iterations);
