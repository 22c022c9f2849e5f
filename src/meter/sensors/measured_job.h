#pragma once

#include <glib.h>

/* The job that is being measured, as far as a device's share depends on it. */
typedef struct {
    const GPtrArray *environments; /* a GStrv for each of its ranks on this node */
    GHashTable *pids;
    gboolean is_allocated; /* a scheduler gave it its resources */
} MeasuredJob;
