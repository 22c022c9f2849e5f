/* A job's counters over time, as gauges for its regions. */
#pragma once

#include "job/counters.h"
#include "regions/profile.h"

typedef struct Events Events;

/* Appends a gauge for each figure that is being counted. */
Events *events_open(const Counters *counters, GArray *gauges);
void events_close(Events *events);

void events_sample(Events *events, int64_t now_ns, gboolean is_last);

/* Sets those gauges' totals to what they were at a sample. Times must not go back. */
void events_at(Events *events, int64_t time_ns, GaugeTotal *totals);
