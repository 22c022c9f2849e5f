/* A job's counters over time, as gauges for its regions. */
#pragma once

#include "job/counters.h"
#include "profile/profile.h"

typedef struct EventGauges EventGauges;

/* Appends a gauge for each figure that is being counted. */
EventGauges *event_gauges_open(const Counters *counters, GArray *gauges);
void event_gauges_close(EventGauges *events);

void event_gauges_sample(EventGauges *events, int64_t now_ns, gboolean is_last);

/* Sets those gauges' totals to what they were at a sample. Times must not go back. */
void event_gauges_at(EventGauges *events, int64_t time_ns, GaugeTotal *totals);
