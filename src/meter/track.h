/* One channel's running total, and what has gone wrong with it. Private to meter/. */
#pragma once

#include "meter/counter.h"
#include "meter/series.h"

typedef enum {
    FAULT_RESET,
    FAULT_GAP,
    FAULT_STUCK, /* it answers, but does not move */
    FAULT_LOST,  /* it does not answer */
    FAULT_SHORT, /* the run ended before it moved */
    FAULT_SLOW,  /* it averages over longer than the run */
    FAULT_LATE,  /* its first reading came after the start */
    FAULT_FEW,   /* the run had room for only a few of its readings */
    N_FAULTS,
} FaultKind;

typedef struct {
    int count;
    int64_t first_ns;
    int64_t lost_ns;
} Fault;

typedef struct {
    int track;
    double weight;
} StandIn;

typedef struct {
    const Channel *channel;
    Reading last_reading;
    Series total_uj;
    Total doubt; /* estimated_uj, and low_uj and high_uj as offsets from the total */
    gboolean has_data;
    int64_t read_ns;   /* the last good reading */
    int64_t asleep_ns; /* how long the machine had slept by then */
    Fault faults[N_FAULTS];
    const char *trouble; /* what its source says is wrong */

    int64_t zero_ns;            /* the time of a counter's zero */
    int64_t lap_ns, spacing_ns; /* a stream's last interval, and the shorter of its last two */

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
} Track;

/* The time from one new value to the next. */
int64_t track_period_ns(const Track *track);

/* The stretch of time that one value stands for. */
int64_t track_blur_ns(const Track *track);

/* How long a channel may say nothing new before it counts as silent. */
int64_t track_patience_ns(const Track *track);

/* A first reading that comes more than this after the start leaves a stretch that is a guess. */
int64_t track_late_ns(const Track *track);

void track_note_fault(Track *track, FaultKind kind, int64_t from_ns, int64_t lost_ns);

/* Adds energy that no sensor gave, and that could have been none or `unknown_uj` more. */
void track_note_guess(Track *track, double guessed_uj, double unknown_uj);

/* Adds a counter's step, or the area under the power since the last reading. */
void track_add_step(Track *track, const CounterStep *step, int64_t time_ns);
void track_add_power(Track *track, const Reading *reading, int64_t slept_ns);
