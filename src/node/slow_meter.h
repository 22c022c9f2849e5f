/* What a node draws beyond its parts' sensors, from a node meter that averages over minutes.
 *
 * Such a meter must be compared with the parts' mean over the same window. Until they have been
 * watched for that long, their earlier power is inferred from how the average moves. This does no
 * I/O and reads no clock.
 */
#pragma once

#include "meter/channel.h"
#include "meter/series.h"

typedef struct {
    int64_t start_ns;
    Series parts_j;     /* the energy of the parts inside the meter */
    Reading last;       /* dated when it first showed its value */
    Reading first_step; /* the first that differed from the one before; time 0 until then */
    gboolean has_fractions;
} SlowMeter;

void slow_meter_init(SlowMeter *meter, int64_t start_ns);
void slow_meter_clear(SlowMeter *meter);

/* `reading` is the meter's latest, and `parts_j` the parts' energy from the start to `now_ns`. */
void slow_meter_add(SlowMeter *meter, const Reading *reading, int64_t now_ns, double parts_j);

/* Whether the parts have been watched for all of the latest reading's window. */
gboolean slow_meter_is_covered(const SlowMeter *meter);

/* Before that, the result is no less than `least_w`, and is `usual_w` until the average has moved
 * twice. */
double slow_meter_other_w(SlowMeter *meter, double least_w, double usual_w);
