/* The processor's counters for the commands that this process starts, as gauges for regions. */
#pragma once

#include "regions/profile.h"
#include "sense/sysroot.h"

typedef struct Events Events;

/* Appends a gauge for each event that this machine can count. */
Events *events_open(Sysroot *root, GArray *gauges);
void events_close(Events *events);

void events_sample(Events *events, int64_t now_ns, gboolean is_last);

/* Sets those gauges' totals to what they were at a sample. Times must not go back. */
void events_at(Events *events, int64_t time_ns, GaugeTotal *totals);
