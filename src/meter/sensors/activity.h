/* What the whole machine is doing, as sar shows it: a row of integers, read about once a second. */
#pragma once

#include "meter/sensors/sensors.h"

#define ACTIVITY_UNKNOWN INT64_MIN

typedef struct {
    const char *name; /* ends in its unit */
    const char *part;
    gboolean is_cumulative; /* it counts from the start; the others are levels */
} ActivityColumn;

typedef struct Activity Activity;

/* Has a column only for what this machine shows. */
Activity *activity_open(Sensors *sensors);
void activity_close(Activity *activity);

/* ActivityColumn */
const GArray *activity_columns(const Activity *activity);

/* A value for each column, until the next call. Never blocks. */
const int64_t *activity_read(Activity *activity, int64_t now_ns);

/* The name that a GPU's columns start with. */
const char *activity_gpu_name(const Gpu *gpu);
