/* Numbers in sysfs whose reading can stall, such as clocks and temperatures. A thread reads them
 * once a second, and others take the latest value. */
#pragma once

#include "meter/sensors/sysroot.h"

#define SLOW_GAUGE_UNKNOWN (-1)

typedef struct SlowGauges SlowGauges;

SlowGauges *slow_gauges_new(void);

/* Takes ownership of a descriptor. Returns where its latest number, divided by `divisor`, is kept;
 * read that with g_atomic_int_get. Returns NULL for a descriptor of -1. */
int *slow_gauges_add(SlowGauges *gauges, int fd, uint64_t divisor);

void slow_gauges_start(SlowGauges *gauges);

/* Does not wait for the thread. */
void slow_gauges_free(SlowGauges *gauges);
