#include "node/slow_meter.h"

#include <math.h>

#include "base/clock.h"

void slow_meter_init(SlowMeter *meter, int64_t start_ns)
{
    *meter = (SlowMeter){.start_ns = start_ns};
    series_init(&meter->parts_j, start_ns, 0);
}

void slow_meter_clear(SlowMeter *meter)
{
    series_clear(&meter->parts_j);
}

void slow_meter_add(SlowMeter *meter, const Reading *reading, int64_t now_ns, double parts_j)
{
    series_add(&meter->parts_j, now_ns, parts_j);
    series_forget(&meter->parts_j, now_ns - 2 * reading->window_ns);
    meter->has_fractions |= reading->power_w != round(reading->power_w);
    if (meter->last.time_ns > 0 && reading->power_w == meter->last.power_w) {
        /* The meter is taken to update at least once in a window. */
        meter->last.time_ns = MAX(meter->last.time_ns, now_ns - reading->window_ns);
        return;
    }
    if (meter->last.time_ns > 0 && meter->first_step.time_ns == 0)
        meter->first_step = *reading;
    meter->last = *reading;
}

gboolean slow_meter_is_covered(const SlowMeter *meter)
{
    return meter->last.time_ns - meter->last.window_ns >= meter->start_ns;
}

static double parts_between_j(SlowMeter *meter, int64_t from_ns, int64_t to_ns)
{
    return series_at(&meter->parts_j, to_ns) - series_at(&meter->parts_j, from_ns);
}

double slow_meter_other_w(SlowMeter *meter, double least_w, double usual_w)
{
    const Reading *last = &meter->last, *first = &meter->first_step;
    double window_s = ns_to_s(last->window_ns);
    double seen_j = parts_between_j(meter, last->time_ns - last->window_ns, last->time_ns);
    double most_w = fmax(0, last->power_w - seen_j / window_s);
    if (slow_meter_is_covered(meter))
        return most_w;
    if (first->time_ns == 0 || first->time_ns == last->time_ns)
        return fmin(usual_w, most_w);

    /* The average moves by the energy that enters its window less the energy that leaves it, which
     * tells what the parts drew a window ago. The time that was not seen is taken to be like that.
     * A meter's rounding to whole watts is counted on the side that leaves less for the parts. */
    double rise_w = last->power_w - first->power_w + (meter->has_fractions ? 0 : 1);
    double earlier_w = (parts_between_j(meter, first->time_ns, last->time_ns) - rise_w * window_s) /
                       ns_to_s(last->time_ns - first->time_ns);
    double unseen_s = window_s - ns_to_s(last->time_ns - meter->start_ns);
    return fmin(fmax(most_w - earlier_w * unseen_s / window_s, least_w), most_w);
}
