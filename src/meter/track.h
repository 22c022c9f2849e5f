/* One channel's running total, and what has gone wrong with it. Private to meter/. */
#pragma once

#include "meter/counter.h"
#include "meter/series.h"

typedef enum {
    FAULT_RESET,
    FAULT_GAP,
    FAULT_STUCK, /* it can be read, but does not change */
    FAULT_LOST,  /* it does not answer */
    FAULT_SHORT, /* the run ended before it changed */
    FAULT_SLOW,  /* it averages over longer than the run */
    FAULT_LATE,  /* its first reading came after the start */
    FAULT_FEW,   /* the run had room for only a few of its readings */
    FAULT_IMPLAUSIBLE,
    N_FAULTS,
} FaultKind;

typedef struct {
    int count;
    int64_t first_ns;
    int64_t lost_ns;
} Fault;

typedef struct Track Track;

typedef struct {
    Track *track;
    double weight;
} StandIn;

/* The stretch of a channel's readings that will be judged next. */
typedef struct {
    Point from;
    Total doubt;         /* the track's, at that time */
    const Track *second; /* another sensor of the same part, or NULL */
    double second_from_uj;
    int64_t guessed_ns;    /* how much of the two channels' time had been guessed by then */
    int64_t void_until_ns; /* the machine slept until then, so a new window is needed; or 0 */
    gboolean has_load;
    double least_load;
} Window;

/* What two sensors of one part gave over the same time. */
typedef struct {
    const Track *second;
    int64_t time_ns;
    double own_uj, second_uj;
} Comparison;

/* From `from` on, a channel's total is its own or its stand-ins', plus an offset. */
typedef struct {
    Point from;
    gboolean is_rejected;
    double offset_uj;
} Stretch;

/* How the parts inside a meter of power have moved while it gave one value. See standstill.h. */
typedef struct {
    int64_t noted_ns; /* its latest reading */
    double power_w;
    double parts_w;   /* when it first gave that value; 0 until that is known */
    int64_t apart_ns; /* for how long the parts have been far from that */
    double apart_uj;  /* what they have used beyond it in that time, and `missed_uj` still lacks */
    double missed_uj; /* over the whole run */
    int64_t first_ns; /* when the first of that was missed */
} Standstill;

struct Track {
    const Channel *channel;
    Reading last_reading;
    Series total_uj;
    Total doubt; /* estimated_uj, and low_uj and high_uj as offsets from the total */
    gboolean has_data;
    int64_t read_ns;   /* the last good reading */
    int64_t asleep_ns; /* how long the machine had slept by then */
    Fault faults[N_FAULTS];
    const char *problem; /* what its source says is wrong */

    int64_t zero_ns;                 /* the time of a counter's zero */
    int64_t interval_ns, spacing_ns; /* a stream's last interval, and the shorter of its last two */

    Counter counter;

    gboolean has_power;
    int64_t power_ns; /* the middle of the last power reading's window */
    double power_w, least_w, most_w;
    int64_t window_ns;

    /* While a channel is silent, its total follows the weighted sum of these. */
    GArray *stand_ins;
    gboolean is_silent;
    FaultKind silence;
    double stand_in_base_uj;

    /* While a channel is rejected as implausible, the stand-ins give its total too. `total_uj` goes
     * on with its own readings, which show when it can be believed again. */
    Window window;
    Comparison compared; /* in the windows that passed */
    gboolean has_passed, is_rejected;
    gboolean was_replaced;   /* for being implausible, at any time */
    gboolean is_last_absurd; /* its latest reading was out of bounds */
    double implausible_w;    /* the first such power */
    GArray *stretches;       /* NULL until it is first rejected */
    Total doubt_when_rejected;

    Standstill standstill;
};

/* The total of its own readings. Beyond the last one it is extrapolated. */
static inline double track_total_at(Track *track, int64_t time_ns)
{
    Point last = series_last(&track->total_uj);
    if (time_ns <= last.time_ns)
        return series_at(&track->total_uj, time_ns);
    return last.value + track->power_w * (double)(time_ns - last.time_ns) / 1e3;
}

/* Whether its own readings are in use. */
static inline gboolean track_works(const Track *track)
{
    return !track->is_silent && !track->is_rejected;
}

/* The time from one new value to the next. */
int64_t track_period_ns(const Track *track);

/* The length of time that one value represents. */
int64_t track_resolution_ns(const Track *track);

/* How long a channel may go without a new value before it counts as silent. */
int64_t track_timeout_ns(const Track *track);

/* If the first reading is later than this, the time before it is flagged as a guess. */
int64_t track_late_ns(const Track *track);

void track_note_fault(Track *track, FaultKind kind, int64_t from_ns, int64_t lost_ns);

/* Notes guessed energy. The truth lies between none of it and `unknown_uj` more. */
void track_note_guess(Track *track, double guessed_uj, double unknown_uj);

/* Notes a reading of power that is out of bounds, and is dropped. */
void track_note_absurd(Track *track, const Reading *reading);

/* Adds a counter's step, or the area under the power since the last reading. */
void track_add_step(Track *track, const CounterStep *step, int64_t time_ns);
void track_add_power(Track *track, const Reading *reading, int64_t slept_ns);
