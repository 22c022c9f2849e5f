/* One steady load, and what the machine did and drew under it. */
#pragma once

#include "job/calibrate/stress.h"
#include "meter/sensors/drives.h"
#include "meter/sensors/sensors.h"

/* Powers are NAN where nothing measured them. */
typedef struct {
    StressKind kind;
    double level;
    double busy; /* the part of all CPUs that really was */
    double work_per_s;
    double node_w, cpu_w, dram_w;
    double cards_w; /* GPUs and accelerators; 0 if none is measured */
    double disks_w; /* as measured, or else modelled */

    /* The drive that did the most. */
    const char *drive_model;
    DriveType drive_type;
    DriveActivity drive_per_s;
    double drive_w;
} LoadStep;

/* Gives the machine's power as the user reads it off a meter, while the load still runs. */
typedef gboolean (*AskForWatts)(const LoadStep *step, double *node_w, gpointer data,
                                GError **error);

typedef struct {
    Sensors *sensors;
    double step_s;
    int file;        /* for a drive's loads */
    AskForWatts ask; /* may be NULL */
    gpointer ask_data;
} LoadRunner;

/* Runs the load that `step` has the kind and level of, lets it settle, and fills in the rest. */
gboolean step_run(const LoadRunner *runner, LoadStep *step, GError **error);

/* The widest measured power: the node's, else that of its processors, memory and cards. NAN if
 * nothing was measured. */
double step_power_w(const LoadStep *step);

/* What the best meter covers: "node", "cpu", or NULL where there is none. */
const char *step_best_meter(const Sensors *sensors);

/* Long enough for several readings of the slowest meter. */
double step_default_s(const Sensors *sensors);
