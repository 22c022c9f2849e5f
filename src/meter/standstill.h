/* Whether an outer meter of power has frozen. Private to meter/.
 *
 * A steady value proves nothing by itself. But if the measured parts inside the meter rise or fall
 * far, and it goes on giving the very same value, it misses that change. A meter that is only slow
 * misses a rise and then a fall, which cancel.
 */
#pragma once

#include "meter/track.h"

/* Notes a reading, and the power of the measured parts inside. That is NAN if it is not known. */
void standstill_note(Track *track, const Reading *reading, double parts_w);

/* The most energy that the meter has missed, or added if negative. 0 if it is too little to
 * matter. */
double standstill_missed_uj(const Track *track);
