/* The regression: each column's power, from cumulative occupancy and counts. */
#pragma once

#include "profile/attribution/attribute.h"

/* A row for each sample, cumulative. A row of `occupied_s` adds up to the time so far. */
typedef struct {
    guint n, columns;
    double *occupied_s;
    double *counted;
} Totals;

typedef struct {
    double *power;
    double *draws[ATTRIBUTION_DRAWS];
    gboolean *is_unknown; /* the data says little about this column */
} Powers;

Powers *powers_fit(const Totals *totals);
void powers_free(Powers *powers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Powers, powers_free)
