/* The daemon's own meter: for its governors, for clients that cannot read the sensors, and for
 * metrics. It opens the sensors on first use, and samples on its own timer, never when a client
 * asks. */
#pragma once

#include "meter/sensors/sensors.h"

typedef struct Monitor Monitor;

/* `on_sample` is called after each sample. */
Monitor *monitor_new(const char *sysroot, void (*on_sample)(gpointer data), gpointer data);
void monitor_free(Monitor *monitor);

/* Sets the sampling period. A period of 0 closes the sensors. */
void monitor_set_period(Monitor *monitor, int64_t period_ns);

/* `tap` gets each reading, and `listener` is called after each sample. */
typedef void (*MonitorListener)(gpointer data, gboolean was_held_up);
void monitor_listen(Monitor *monitor, MeterTap tap, MonitorListener listener, gpointer data);

/* These need a period to be set. */
void monitor_sample_now(Monitor *monitor);
int64_t monitor_sampled_ns(const Monitor *monitor);
double monitor_energy_j(const Monitor *monitor); /* since it was set */
Sensors *monitor_sensors(const Monitor *monitor);
const GArray *monitor_channels(const Monitor *monitor);
Meter *monitor_meter(const Monitor *monitor);

/* Waits until the sensors have run long enough to give a power. */
void monitor_warm_up(Monitor *monitor);

/* The power of a part, or NAN if no sensor tells it, and that of the whole node. */
double monitor_part_w(const Monitor *monitor, const char *part);
double monitor_node_w(const Monitor *monitor);

/* For a power that is to be remembered as a peak. If the daemon was held up during the last sample,
 * its counters were read late and the power is too high. This takes out what the delay explains. */
double monitor_discount_delay(const Monitor *monitor, double power_w);

/* The replies to REQUEST_CHANNELS and REQUEST_READ. The readings change at most once in
 * `period_ns`, however often the monitor itself samples. */
json_t *monitor_describe(const Monitor *monitor);
json_t *monitor_readings(const Monitor *monitor);
void monitor_set_reading_period(Monitor *monitor, int64_t period_ns);
