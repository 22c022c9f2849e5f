/* Shares what a counter counted among the states that were occupied meanwhile.
 *
 * Each state's power comes from non-negative least squares, with the occupancy moved to the moments
 * at which the counter really updated. Then each stretch of measured energy is shared in proportion
 * to power times occupancy. So the parts add up to the whole, and a state that lasts for many
 * samples gets what was measured, whatever the fit says. Where the data cannot tell states apart,
 * the fit falls back on equal powers, and the ranges widen to match.
 *
 * This does no I/O and reads no clock. The same input gives the same output.
 */
#pragma once

#include "profile/occupancy.h"

#include <glib.h>
#include <stdint.h>

enum {
    ATTRIBUTION_DRAWS = 48,
};

/* A new array of each state's time in all. */
double *occupancy_times_s(const Occupancy *occupancy);

/* Both are cumulative, with a value for each sample. */
typedef struct {
    const double *counted;
    const double *charged; /* what to share out: all that was counted, or a job's part of it */
    double refresh_s;      /* how often the counter updates; 0 where it is exact when read */
} Signal;

/* Arrays have an element for each state. */
typedef struct {
    guint n_states;
    double *amount;
    double *draws[ATTRIBUTION_DRAWS]; /* other amounts that the data would allow */
    double *variance;                 /* further doubt, of each state alone */
    double *by_time;                  /* the part of `amount` that rests on equal powers */
} Attribution;

/* An attribution of nothing, to add others to. */
Attribution *attribution_new(guint n_states);
void attribution_free(Attribution *attribution);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Attribution, attribution_free)

Attribution *attribute(const Occupancy *occupancy, const Signal *signal);

void attribution_add(Attribution *sum, const Attribution *term);

typedef struct {
    double value, low, high;
    gboolean is_by_time; /* the data did not tell these states from the others */
} Portion;

/* The amount of some states together, with a range that holds the truth nine times in ten. */
Portion attribution_portion(const Attribution *attribution, const guint *states, guint n_states);
