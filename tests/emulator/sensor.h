/* A view of some loads, with the lag and the faults of real hardware. Devices give it a format. */
#pragma once

#include "description.h"
#include "tree.h"

struct Sensor {
    const char *name;
    GPtrArray *loads;
    double update_s; /* the value changes only at multiples of this */
    double window_s; /* power is the mean over this long, or instant if 0 */
    double offset_j; /* the counter, less the true energy */
    double wrap_j;   /* where its device wraps the counter, or 0 */

    int error; /* of every open and read */
    gboolean vanished;
    double hangs_until_s;
    gboolean frozen;
    double frozen_j, frozen_w;
    gboolean glitches; /* the next read alone gives `glitch` */
    double glitch;

    guint64 reads;
    double first_read_j, last_read_j; /* the true energy of its loads at those moments */
};

/* Takes the keys that all sensors share: measures, update_ms, start_j, window_ms and error. */
Sensor *sensor_build(const Section *section, const char *name, double update_ms);

/* Another sensor on the same loads, without faults. */
Sensor *sensor_beside(const Sensor *sensor, const char *name);

GPtrArray *sensors_all(void);

/* What the hardware shows now. These count as reads. */
double sensor_read_j(Sensor *sensor);
double sensor_read_w(Sensor *sensor);

/* The same, as if nobody had looked. */
double sensor_peek_j(const Sensor *sensor);
double sensor_peek_w(const Sensor *sensor);

/* Starts the record of reads afresh. */
void sensors_forget_reads(void);

/* The value of a name such as "EACCES", or 0. */
int errno_named(const char *name);

/* The loads that a key's patterns name. */
GPtrArray *sensor_loads(const Section *section, const char *key);
