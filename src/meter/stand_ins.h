/* What gives a channel's energy while it is silent or rejected: a second sensor, the model, or, for
 * a container, the channels inside it. Private to meter/. */
#pragma once

#include "meter/track.h"

/* Chooses the stand-ins of one of the tracks, which are in the order of the channels. */
void stand_ins_choose(const GArray *channels, Track *tracks, int index);

/* The first of a channel's stand-ins that still works, else the last. NULL if it has none. */
Track *stand_in_of(const Track *track);

/* The same if that is a working sensor of the very same part, else NULL. */
Track *stand_in_sensor(const Track *track);

/* A channel's total, with the stand-ins' energy wherever it was silent or rejected. */
double filled_total_at(Track *track, int64_t time_ns);

/* The same where it was silent, but with its own readings where it was rejected. */
double unchecked_total_at(Track *track, int64_t time_ns);

/* From its last reading on, the stand-ins give its total. */
void stand_ins_cover_silence(Track *track, FaultKind why);

/* From a time on, the stand-ins give its total, or its own readings do again. */
void stand_ins_switch(Track *track, int64_t time_ns, gboolean is_rejected);

/* Drops the switches that only earlier times need. */
void stand_ins_forget(Track *track, int64_t before_ns);

/* The uncertainty of the energy that the stand-ins gave from one point of its total to another. */
Total stand_ins_doubt(const Track *track, int64_t start_ns, Point from, Point to);
