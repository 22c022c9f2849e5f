/* Finds when a counter such as RAPL's really updated.
 *
 * A reading is up to a millisecond old, so a window holds now n updates and now n + 1. That leaves
 * a saw-tooth in the residuals of any fit, from which the period and the phase follow.
 */
#pragma once

#include <glib.h>

/* From the counted and the predicted totals at each of `n` samples, gives each reading's age, or
 * NAN where it was taken too near an update to tell. Returns FALSE if no such rhythm shows. */
gboolean updates_find(guint n, const double *time_s, const double *counted, const double *predicted,
                      double *age_s);
