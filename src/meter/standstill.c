#include "meter/standstill.h"

#include <math.h>

#include "base/clock.h"

/* A meter with coarse steps must still show a change of this many watts and this part of itself. */
#define VISIBLE_W 30
#define VISIBLE_PART 0.1

/* It has this long, and this many of its own updates, to show it. */
#define PATIENCE_NS (2 * NS_PER_S)
#define PATIENCE_UPDATES 3

#define NOTABLE_PART 0.05

/* Supplies and fans add to a change of the parts. */
#define MOST_OVER_PARTS 1.5

void standstill_note(Track *track, const Reading *reading, double parts_w)
{
    Standstill *still = &track->standstill;
    int64_t step_ns = MAX(0, reading->time_ns - still->noted_ns);
    still->noted_ns = reading->time_ns;
    if (reading->power_w != still->power_w || !(still->parts_w > 0)) {
        still->power_w = reading->power_w;
        still->parts_w = parts_w;
    }
    double change_w = parts_w - still->parts_w;
    if (!(fabs(change_w) > MAX(VISIBLE_W, VISIBLE_PART * still->power_w)) ||
        step_ns > track_timeout_ns(track)) {
        still->apart_ns = 0;
        still->apart_uj = 0;
        return;
    }
    still->apart_ns += step_ns;
    still->apart_uj += change_w * (double)step_ns / 1e3;
    if (still->apart_ns <= MAX(PATIENCE_NS, PATIENCE_UPDATES * track_resolution_ns(track)))
        return;
    if (still->missed_uj == 0)
        still->first_ns = reading->time_ns - still->apart_ns;
    still->missed_uj += still->apart_uj;
    still->apart_uj = 0;
}

double standstill_missed_uj(const Track *track)
{
    double missed_uj = track->standstill.missed_uj;
    return fabs(missed_uj) > NOTABLE_PART * series_last(&track->total_uj).value
               ? MOST_OVER_PARTS * missed_uj
               : 0;
}
