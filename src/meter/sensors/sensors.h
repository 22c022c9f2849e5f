/* Every source on this machine, read into a meter.
 *
 *     Sensors *sensors = sensors_open(root, 0);
 *     Meter *meter = sensors_start(sensors, &start_ns);
 *     sensors_sample(sensors, meter, clock_now_ns(), FALSE);     again and again
 *     sensors_finish(sensors, meter, clock_now_ns());
 *
 * Opening can be slow and starting is quick, so one Sensors serves many runs in turn.
 */
#pragma once

#include "meter/meter.h"
#include "meter/sensors/source.h"

typedef struct {
    Sysroot *root;
    MachineFacts machine;
    Load load;
    GArray *channels; /* arranged by tree_arrange */
    GPtrArray *readers;
    GPtrArray *gpus;
    Calibration *calibration; /* NULL where this kind of machine has none */
    gboolean is_per_core;
    json_t *flags; /* about the sensors as they were found */
} Sensors;

typedef enum {
    SENSORS_DUPLICATES = 1 << 0, /* also open duplicate sources, however long that takes */
    SENSORS_PER_CORE = 1 << 1,
    SENSORS_WAIT_FOR_SLOW = 1 << 2, /* no job is waiting, so slow sources are waited for */
} SensorsFlags;

/* Takes ownership of `root`. Never fails: what has no sensor is estimated. */
Sensors *sensors_open(Sysroot *root, SensorsFlags options);
void sensors_close(Sensors *sensors);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sensors, sensors_close)

/* Takes the first readings, and returns a meter that starts then. */
Meter *sensors_start(Sensors *sensors, int64_t *start_ns);

/* Reads the channels that are due or, with `all`, every one that is quick. Never blocks. */
void sensors_sample(Sensors *sensors, Meter *meter, int64_t now_ns, gboolean all);

/* Takes the last readings, and finishes the meter. */
void sensors_finish(Sensors *sensors, Meter *meter, int64_t end_ns);

/* The longest time between samples that keeps the totals exact. */
int64_t sensors_longest_period_ns(const Sensors *sensors);

/* Overwrites `weights`, by channel, for each device whose source knows the job's part of it. */
void sensors_share(Sensors *sensors, const MeasuredJob *measured_job, double *weights);

/* The machine's power from its load: as calibrated, else from its specifications. */
NodeModel sensors_model(const Sensors *sensors);

/* Sets "node_type" and "machine". */
void sensors_describe_machine(const Sensors *sensors, json_t *document);
