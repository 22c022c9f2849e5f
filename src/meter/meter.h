/* The one place where readings become joules. It does no I/O and reads no clock.
 *
 *     Meter *meter = meter_new(channels, start_ns);     channels arranged by tree_arrange
 *     meter_feed(meter, channel, &reading);             in order within a channel, else as they
 * come settled_ns = meter_settle(meter, now_ns);         now and then meter_totals_at(meter,
 * time_ns, totals_uj);       final for any time up to settled_ns meter_forget(meter, settled_ns);
 * which keeps the memory constant meter_finish(meter, end_ns); Total total = meter_total(meter,
 * channel);
 *
 * A channel that fails is left out from that point, and follows its stand-in where it has one: a
 * second sensor, the model, or for a container the channels inside it.
 */
#pragma once

#include "base/json.h"
#include "meter/channel.h"

typedef struct Meter Meter;

Meter *meter_new(GArray *channels, int64_t start_ns);
void meter_free(Meter *meter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Meter, meter_free)

/* A counter's last reading up to the start is its zero. A failed read is simply not fed. */
void meter_feed(Meter *meter, int channel, const Reading *reading);

/* Gives the cause, which must last, for a flag on this channel. A final one ends its readings. */
void meter_note_trouble(Meter *meter, int channel, const char *trouble, gboolean is_final);

/* Whether the channel itself, as opposed to a stand-in, has given a value and is not silent. */
gboolean meter_has_value(const Meter *meter, int channel);

/* Says that the caller itself was held up until now, and for how long the machine slept. */
void meter_resume(Meter *meter, int64_t now_ns, int64_t slept_ns);

/* Notices silent channels, and returns the time up to which every channel has reported. */
int64_t meter_settle(Meter *meter, int64_t now_ns);

/* Every channel's energy since the start. Beyond a channel's last reading it is provisional. */
void meter_totals_at(Meter *meter, int64_t time_ns, double *totals_uj);

void meter_forget(Meter *meter, int64_t before_ns);

/* Closes the window. Feed the last readings first: only a stream's may be later than `end_ns`. */
void meter_finish(Meter *meter, int64_t end_ns);

/* A channel's energy up to the end, or up to the last meter_settle. */
Total meter_total(Meter *meter, int channel);

/* Appends a flag for each way in which a channel that matters has misbehaved so far. */
void meter_flags(const Meter *meter, json_t *flags);

/* For a daemon that passes readings on, or acts on them: a channel's latest reading as it was fed,
 * and its latest power, which is NAN while it has none. */
Reading meter_last_reading(const Meter *meter, int channel);
double meter_power_w(const Meter *meter, int channel);

/* Has each reading passed on, so that one set of sensors can feed many meters. */
typedef void (*MeterTap)(gpointer data, int channel, const Reading *reading);
void meter_set_tap(Meter *meter, MeterTap tap, gpointer data);
