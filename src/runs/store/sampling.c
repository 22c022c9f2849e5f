#include "runs/store/sampling.h"

#include "meter/accumulator.h"

#define DEFAULT_PERIOD_NS (NS_PER_S / SAMPLING_DEFAULT_RATE_HZ)
#define FULL_RATE_NS (60 * NS_PER_S)

int64_t sampling_row_period_ns(double rate_hz, int64_t age_ns)
{
    if (rate_hz > 0)
        return (int64_t)(1e9 / rate_hz);
    int64_t period_ns = DEFAULT_PERIOD_NS;
    for (int64_t until_ns = FULL_RATE_NS; age_ns >= until_ns; until_ns *= 2)
        period_ns *= 2;
    return period_ns;
}

int64_t sampling_sample_period_ns(int64_t row_period_ns, int64_t sensors_period_ns)
{
    int64_t longest_ns = CLAMP(sensors_period_ns, DEFAULT_PERIOD_NS, ACCUMULATOR_PEAK_WINDOW_NS);
    int64_t samples_per_row = (row_period_ns + longest_ns - 1) / longest_ns;
    return row_period_ns / samples_per_row;
}
