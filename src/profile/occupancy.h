/* Which states held the node between one sample and the next, and for what part of that time. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint32_t state;
    float part; /* of the window; a window's parts add up to 1 */
} StatePart;

/* Window w lies between samples w and w + 1. */
typedef struct {
    guint n_windows, n_states;
    const double *time_s;  /* of each sample */
    const uint32_t *first; /* window w has the presences from first[w] up to first[w + 1] */
    const StatePart *presences;
    const guint *family; /* of each state: minor states share one power with their family */
} Occupancy;
