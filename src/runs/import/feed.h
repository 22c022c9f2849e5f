/* One channel's readings from a log. They wait in a temporary file until every log is read, since
 * the meter must know all channels before it takes the first reading. */
#pragma once

#include <stdio.h>

#include "meter/channel.h"
#include "meter/series.h"

#define FEED_BLOCK 2048
#define FEED_STEPS_SEEN 63
#define FEED_OCTAVES 32

/* A point's value is watts, or for a counter the microjoules so far. */
typedef struct {
    Channel channel;
    size_t n;
    Point first, last;
    int64_t gap_ns; /* counters: the time that the log says nothing about */
    int64_t steps_ns[FEED_STEPS_SEEN];
    int n_steps;
    size_t n_by_octave[FEED_OCTAVES]; /* how many powers were above 0 and below 2, 4, 8... watts */
    double earlier_w[2];              /* the two latest powers */
    double sustained_w;               /* the most that three powers in a row have all reached */

    Point block[FEED_BLOCK];
    size_t position, filled;
    FILE *spool;
    int failure; /* an errno */
} Feed;

Feed *feed_new(Channel channel);
void feed_free(Feed *feed);

/* These add nothing, and return FALSE, if time goes back. */
gboolean feed_power(Feed *feed, int64_t time_ns, double power_w);
gboolean feed_energy(Feed *feed, int64_t from_ns, int64_t to_ns, double energy_j);

/* The usual time between readings; 0 if there is only one time. */
int64_t feed_period_ns(Feed *feed);

/* The median of the powers above zero, rounded up to a power of two. 0 if there are none. */
double feed_usual_w(const Feed *feed);

/* Ends the writing. Then feed_next gives each point in turn. */
void feed_rewind(Feed *feed);
gboolean feed_next(Feed *feed, Point *point);
