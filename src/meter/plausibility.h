/* Whether a channel's readings can be true. Private to meter/.
 *
 * A channel is judged by its mean power over one window of time after another. The mean must lie
 * within the channel's bounds at the window's load, and must not be a tiny fraction of what a
 * second sensor of the same part gives, if that one is the likelier. Any other difference does
 * not show which of the two is wrong, so it is summed over the run, and widens the range.
 */
#pragma once

#include "meter/track.h"

typedef enum {
    WINDOW_OPEN,    /* the window is too short so far */
    WINDOW_SUSPECT, /* the same, and it looks wrong */
    WINDOW_PLAUSIBLE,
    WINDOW_IMPLAUSIBLE,
} Plausibility;

/* Starts a window, and drops the one before. `second` may be NULL. */
void plausibility_open_window(Track *track, Track *second, int64_t time_ns);

/* Notes how busy the channel's part was, from 0 to 1. */
void plausibility_note_load(Track *track, double load);

/* Judges the window so far. A verdict that is neither open nor suspect starts the next window.
 * `is_end` says that no reading will follow `now_ns`, so that a short window must do. */
Plausibility plausibility_judge(Track *track, Track *second, int64_t now_ns, gboolean is_end);

/* How much more energy the second sensor gave, or less if negative. 0 if the two agree. */
double plausibility_disagreement_uj(const Track *track);
