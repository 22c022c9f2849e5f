/* Flags: what a reader should know before trusting a figure.
 *
 * A list of flags is a JSON array of {"code", "message"}, in memory as on disk, so that a flag from
 * a later release passes through unharmed. To add one, give it a row in flag.c and in
 * docs/flags.md.
 */
#pragma once

#include "base/json.h"

typedef enum {
    FLAG_UNKNOWN, /* from a later release */

    /* Sensors */
    FLAG_COUNTER_RESET,
    FLAG_COUNTER_STUCK,
    FLAG_SENSOR_LOST,
    FLAG_SENSOR_IMPLAUSIBLE,
    FLAG_SENSORS_DISAGREE,
    FLAG_SENSOR_LATE,
    FLAG_SENSOR_DENIED,
    FLAG_SENSOR_UNPLACED,
    FLAG_SENSORS_CHANGED,
    FLAG_NO_SENSOR,
    FLAG_FEW_READINGS,
    FLAG_SHORT_RUN,
    FLAG_SLOW_METER,
    FLAG_SHORTFALL,
    FLAG_SAMPLING_GAP,
    FLAG_BAD_SETTING,

    /* The job and its nodes */
    FLAG_INCOMPLETE,
    FLAG_NODES_MISSING,
    FLAG_NODES_CUT,
    FLAG_NO_METERS,
    FLAG_HIDDEN_GPUS,
    FLAG_GPUS_UNCLEAR,
    FLAG_IDLE_GPUS,
    FLAG_TASKS_UNSEEN,
    FLAG_END_UNSEEN,
    FLAG_LEFT_RUNNING,
    FLAG_STORAGE_UNMETERED,
    FLAG_NO_COUNTERS,
    FLAG_REPEATS_CUT,

    /* The store */
    FLAG_NOT_STORED,
    FLAG_TRACE_LOST,

    /* Clocks and caps */
    FLAG_SETTING_LOST,
    FLAG_SETTING_DISTURBED,
    FLAG_SETTING_REFUSED,
    FLAG_NOT_RESTORED,
    FLAG_CAP_ESTIMATED,

    /* Regions and probes */
    FLAG_PROBE_NOT_ATTACHED,
    FLAG_MPI_MISMATCH,
    FLAG_REGION_UNMATCHED,
    FLAG_REGIONS_FULL,
    FLAG_REGIONS_LOST,
    FLAG_NO_WORK,

    /* Imported logs */
    FLAG_CLOCK_ASSUMED,
    FLAG_LOG_DOUBLES,
    FLAG_LOG_PARTIAL,
    FLAG_LOG_CUT,
    FLAG_ESTIMATED_FROM_LOAD,
    FLAG_PHASES_CUT,

    /* Comparing and tuning */
    FLAG_ESTIMATED,
    FLAG_UNLIKE_HARDWARE,
    FLAG_UNLIKE_BASES,
    FLAG_FAILED_RUN,
    FLAG_TRIAL_FAILED,
    FLAG_DEFAULT_FAILED,
    FLAG_NOT_BUILT,

    N_FLAGS,
} FlagCode;

/* What a flag means for code that uses the figures. */
typedef enum {
    EFFECT_MISSES_ENERGY = 1 << 0,    /* the totals do not cover the whole job */
    EFFECT_SETTINGS_CHANGED = 1 << 1, /* the job did not always have its recorded clocks and caps */
    EFFECT_SENSOR_FAULT = 1 << 2,     /* a sensor misbehaves, however long the run is */
    EFFECT_UNFAIR_COMPARISON = 1 << 3,
} FlagEffect;

typedef struct {
    const char *name; /* its "code" in JSON */
    const char *meaning;
    FlagEffect effects;
} FlagInfo;

extern const FlagInfo FLAGS[N_FLAGS];

void flag_add(json_t *flags, FlagCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Adds a flag with the same code as another, known or not, and a new message. */
void flag_add_like(json_t *flags, const json_t *model, const char *format, ...) G_GNUC_PRINTF(3, 4);

gboolean flag_is_set(const json_t *flags, FlagCode code);

/* The first flag in a list that has one of some effects, or NULL. */
const json_t *flag_with_effect(const json_t *flags, unsigned effects);

/* Appends to `to` the flags in `from` that have one of some effects. */
void flags_copy_with_effect(json_t *to, const json_t *from, unsigned effects);

/* The parts of one flag. */
FlagCode flag_code(const json_t *flag);
const char *flag_name(const json_t *flag);
const char *flag_message(const json_t *flag);
