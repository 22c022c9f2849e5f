/* Controls: the clocks and caps that a job can ask jouleryd to set. */
#pragma once

#include "base/json.h"
#include "base/quantity.h"

typedef enum {
    CONTROL_FREQ,
    CONTROL_GOVERNOR,
    CONTROL_UNCORE_FREQ,
    CONTROL_GPU_FREQ,
    CONTROL_CPU_CAP,
    CONTROL_DRAM_CAP,
    CONTROL_GPU_CAP,
    CONTROL_NODE_CAP,     /* these two belong to no single device, and */
    CONTROL_PROPORTIONAL, /* the daemon turns them into devices' caps */
    N_CONTROLS,
} Control;

typedef enum {
    VALUE_MHZ,
    VALUE_W,
    VALUE_GOVERNOR, /* an index into GOVERNORS */
    VALUE_FLAG,
} ValueKind;

typedef struct {
    const char *name; /* as an option and in the configuration */
    const char *key;  /* in records */
    ValueKind kind;
    const char *help;
    const char *absence; /* why a machine might not have it */
} ControlInfo;

extern const ControlInfo CONTROLS[N_CONTROLS];

/* The first, "other", stands for an unknown governor. The last is NULL. */
extern const char *const GOVERNORS[];

/* A value for each control, or 0 where it is left alone. */
typedef struct {
    double values[N_CONTROLS];
} Settings;

gboolean settings_are_empty(const Settings *settings);

/* Returns N_CONTROLS for an unknown name. */
Control control_named(const char *name);

/* Returns 0 for an unknown name. */
int governor_named(const char *name);

/* `what` names the text in the error. */
gboolean control_parse(Control control, const char *what, const char *text, double *value,
                       GError **error);

/* With every digit that matters: "1.85 GHz", "150 W", "powersave". */
QuantityText control_format(Control control, double value);

json_t *control_to_json(Control control, double value);
double control_from_json(const json_t *value);
