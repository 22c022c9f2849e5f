/* Numbers in sysfs whose reading can stall, such as clocks and temperatures. A thread reads them
 * once a second, and others take the latest value. */
#pragma once

#include "meter/sensors/sysroot.h"

#define SLOW_GAUGE_UNKNOWN (-1)

typedef struct SlowGauges SlowGauges;

SlowGauges *slow_gauges_new(void);

/* Takes a descriptor. Its number, over `divisor`, is kept in the int that is returned, which is for
 * g_atomic_int_get. NULL for a descriptor of -1. */
int *slow_gauges_add(SlowGauges *gauges, int fd, uint64_t divisor);

void slow_gauges_start(SlowGauges *gauges);

/* Does not wait for the thread. */
void slow_gauges_free(SlowGauges *gauges);
