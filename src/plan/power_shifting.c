#include "plan/power_shifting.h"

#include <glib.h>
#include <math.h>

#define HEADROOM 1.1

#define SPARE_BELOW 0.7
#define PRESSED_ABOVE 0.85
#define CREEP 0.9

double watts_wanted(const Consumer *consumer)
{
    if (!(consumer->power_w < WATTS_HELD_BACK * consumer->cap_w))
        return consumer->max_w;
    return CLAMP(consumer->power_w * HEADROOM, consumer->min_w, consumer->max_w);
}

/* From level 0 to 1 the caps rise from the minimums to what is wanted, and from 1 to 2 on to the
 * maximums. */
static double cap_at(const Consumer *consumer, double level)
{
    double want_w = watts_wanted(consumer);
    if (level > 1)
        return want_w + (level - 1) * (consumer->max_w - want_w);
    return MIN(want_w, consumer->min_w + level * (consumer->max_w - consumer->min_w));
}

static double sum_at(const Consumer *consumers, size_t n, double level)
{
    double sum_w = 0;
    for (size_t i = 0; i < n; i++)
        sum_w += cap_at(&consumers[i], level);
    return sum_w;
}

void watts_divide(Consumer *consumers, size_t n, double budget_w)
{
    double low = sum_at(consumers, n, 2) <= budget_w ? 2 : 0, high = 2;
    while (high - low > 1e-7) {
        double middle = (low + high) / 2;
        *(sum_at(consumers, n, middle) <= budget_w ? &low : &high) = middle;
    }
    for (size_t i = 0; i < n; i++)
        consumers[i].cap_w = cap_at(&consumers[i], low);
}

double watts_follow_load(const Consumer *processor, double busiest)
{
    if (busiest > PRESSED_ABOVE || isnan(processor->power_w))
        return processor->max_w;
    double cap_w = busiest < SPARE_BELOW
                       ? CREEP * MIN(processor->cap_w, HEADROOM * processor->power_w)
                       : processor->cap_w;
    return CLAMP(cap_w, processor->min_w, processor->max_w);
}
