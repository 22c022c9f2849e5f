/* The one place where readings become joules. It does no I/O and reads no clock.
 *
 *     Meter *meter = meter_new(channels, start_ns);
 *     while (is_running) {
 *         meter_feed(meter, channel, &reading);
 *         int64_t settled_ns = meter_settle(meter, now_ns);
 *         meter_totals_at(meter, settled_ns, totals_uj);
 *         meter_forget(meter, settled_ns);
 *     }
 *     meter_finish(meter, end_ns);
 *     Total total = meter_total(meter, channel);
 *
 * The channels come from tree_arrange. Each channel's readings must be fed in order, but one
 * channel may lag behind another. Totals are final up to the time that meter_settle returns.
 *
 * A channel is left out for as long as it is silent, or gives a power that cannot be true (see
 * plausibility.h). If it has a stand-in, that fills the gap: a second sensor, the model, or, for a
 * container, the channels inside it.
 */
#pragma once

#include "base/json.h"
#include "meter/channel.h"

typedef struct Meter Meter;

Meter *meter_new(GArray *channels, int64_t start_ns);
void meter_free(Meter *meter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Meter, meter_free)

/* A counter's last reading at or before the start is its zero. Do not feed a failed read. */
void meter_feed(Meter *meter, int channel, const Reading *reading);

/* Records why a channel has no readings, for its flag. The string must outlive the meter. With
 * `is_final`, the channel has failed for good. */
void meter_note_problem(Meter *meter, int channel, const char *problem, gboolean is_final);

/* Whether the channel itself, as opposed to a stand-in, has given a value and is still believed. */
gboolean meter_has_value(const Meter *meter, int channel);

/* Tells the meter that the caller was stalled until now, so that no sensor is blamed for the gap.
 * `slept_ns` is how long the machine was suspended meanwhile. */
void meter_resume(Meter *meter, int64_t now_ns, int64_t slept_ns);

/* Notices silent and implausible channels, and returns the time up to which every channel has
 * reported and none is in doubt. */
int64_t meter_settle(Meter *meter, int64_t now_ns);

/* Every channel's energy since the start. Beyond a channel's last reading it is provisional. */
void meter_totals_at(Meter *meter, int64_t time_ns, double *totals_uj);

/* Drops the readings before a time, which keeps the memory constant. */
void meter_forget(Meter *meter, int64_t before_ns);

/* Closes the window. Feed the last readings first: only a stream's may be later than `end_ns`. */
void meter_finish(Meter *meter, int64_t end_ns);

/* A channel's energy up to the end, or up to the last meter_settle. */
Total meter_total(Meter *meter, int channel);

/* Appends a flag for each way in which a channel that matters has misbehaved so far. */
void meter_flags(const Meter *meter, json_t *flags);

/* For a daemon that passes readings on, or acts on them: a channel's latest reading as it was fed,
 * and its latest power, which is NAN while it has none. An implausible channel has its stand-in's
 * power. */
Reading meter_last_reading(const Meter *meter, int channel);
double meter_power_w(const Meter *meter, int channel);

/* Calls `tap` with each reading, so that one set of sensors can feed many meters. */
typedef void (*MeterTap)(gpointer data, int channel, const Reading *reading);
void meter_set_tap(Meter *meter, MeterTap tap, gpointer data);
