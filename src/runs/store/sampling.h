/* How often a job is sampled, and how many of the samples its trace keeps. */
#pragma once

#include <stdint.h>

#define SAMPLING_DEFAULT_RATE_HZ 50

/* The time between rows. By default it doubles each time that the job's age does, from a minute
 * on, so a trace grows with the logarithm of its length. */
int64_t sampling_row_period_ns(double rate_hz, int64_t age_ns);

/* The time between samples: that of the rows, unless the peak or a sensor needs less. */
int64_t sampling_sample_period_ns(int64_t row_period_ns, int64_t sensors_period_ns);
