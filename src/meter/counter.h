/* Joules from a counter that wraps.
 *
 * A decrease is a wrap only if it implies a plausible power. An implausible reading is held back
 * until the next one shows what it was. A glitch is dropped and loses nothing. After a reset, the
 * missing energy is estimated from the recent power.
 */
#pragma once

#include "meter/channel.h"

typedef enum {
    STEP_NONE, /* the first reading, no change, or a reading that is held back */
    STEP_COUNTED,
    STEP_RESET,
    STEP_GAP, /* read so late that the number of wraps is a guess */
} StepKind;

typedef struct {
    StepKind kind;
    double energy_uj;
    double guessed_uj; /* the part of it that was bridged or guessed */
    double unknown_uj; /* how much more it could have been */
    int64_t lost_ns;   /* the time that was not counted */
} CounterStep;

/* Starts zeroed, apart from `channel`. */
typedef struct {
    const Channel *channel;
    gboolean has_count, has_suspect;
    uint64_t count, suspect;
    int64_t changed_ns, suspect_ns, read_ns;
    double recent_uj, recent_ns; /* exponentially decaying sums */
    double last_w, peak_w;
    double largest_step_uj;
} Counter;

CounterStep counter_advance(Counter *counter, uint64_t count, int64_t now_ns);

/* Settles a reading that is still held back at the end. */
CounterStep counter_finish(Counter *counter);

/* The mean power over the last few tenths of a second; 0 before the first step. */
double counter_recent_w(const Counter *counter);

/* The longest time between readings that is sure to see every wrap. */
int64_t counter_safe_period_ns(const Channel *channel);
