/* The daemon's own meter: for its governors, for clients that cannot read the sensors, and for
 * metrics. It opens the sensors on first use, and samples on its own timer, never when a client
 * asks. */
#pragma once

#include "meter/sensors/sensors.h"

typedef struct Monitor Monitor;

/* `on_sample` is called after each sample. */
Monitor *monitor_new(const Sysroot *root, void (*on_sample)(gpointer data), gpointer data);
void monitor_free(Monitor *monitor);

/* Sets the sampling period. A period of 0 closes the sensors. */
void monitor_set_period(Monitor *monitor, int64_t period_ns);

/* Opens the sensors again if a driver has come or gone. With `retries`, it also does so from time
 * to time while a sensor fails. Whatever the monitor gave out before is then void. */
void monitor_update_sensors(Monitor *monitor, gboolean retries);

typedef struct {
    MeterTap on_reading;
    void (*after_sample)(gpointer data, gboolean was_held_up);
    /* These surround monitor_update_sensors' work. `change` is a phrase for a flag. */
    void (*before_reopening)(gpointer data, const char *change);
    void (*after_reopening)(gpointer data);
    gpointer data;
} MonitorListener;

void monitor_listen(Monitor *monitor, MonitorListener listener);

gboolean monitor_is_running(const Monitor *monitor);

/* These need a period to be set. */
void monitor_sample_now(Monitor *monitor);
int64_t monitor_sampled_ns(const Monitor *monitor);
double monitor_energy_j(const Monitor *monitor); /* since it was set, as are the components' */
void monitor_components(const Monitor *monitor, Total totals[N_COMPONENTS]);
Sensors *monitor_sensors(const Monitor *monitor);
gboolean monitor_has_lost(const Monitor *monitor, int channel); /* a sensor that is counted */
const GArray *monitor_channels(const Monitor *monitor);
Meter *monitor_meter(const Monitor *monitor);

/* Waits until the sensors have run long enough to give a power. */
void monitor_warm_up(Monitor *monitor);

/* The power of a part, or NAN if no sensor tells it, and that of the whole node. */
double monitor_part_w(const Monitor *monitor, const char *part);
double monitor_node_w(const Monitor *monitor);

/* Whether the node's power rests on a slow meter that has not been watched for a whole window. */
gboolean monitor_is_guessing(const Monitor *monitor);

/* For a power that is to be remembered as a peak. If the daemon was held up during the last sample,
 * its counters were read late and the power is too high. This takes out what the delay explains. */
double monitor_discount_delay(const Monitor *monitor, double power_w);

/* The replies to REQUEST_CHANNELS and REQUEST_READ. The readings change at most once in
 * `period_ns`, however often the monitor itself samples. They are those of the channels that the
 * client was told of, so a change of sensors never shifts them. */
json_t *monitor_describe(const Monitor *monitor);
json_t *monitor_readings(const Monitor *monitor, const json_t *described);
void monitor_set_reading_period(Monitor *monitor, int64_t period_ns);
