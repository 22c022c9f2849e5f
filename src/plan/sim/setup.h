/* From the words of `joulery sim` to a scenario. */
#pragma once

#include "base/json.h"
#include "plan/sim/sim.h"

typedef enum {
    SET_POLICY,
    SET_RESIZE,
    SET_OBJECTIVE,
    SET_NODES,
    SET_BUDGET,
    SET_TO_COMPUTE,
    SET_FREQ_POLICY,
    SET_MAX_SLOWDOWN,
    SET_SLEEP_AFTER,
    SET_WARM_NODES,
    SET_WAKE_TIME,
    SET_BASE_POWER,
    SET_IDLE_POWER,
    SET_PATIENCE,
    SET_ALPHA,
    SET_RESIZE_INTERVAL,
    SET_ARRIVAL_SCALE,
    SET_SEED,
    N_SWEPT_SETTINGS, /* the ones above take lists */
    SET_CAPS = N_SWEPT_SETTINGS,
    SET_UNCAPPED,
    SET_STORAGE_POWER,
    SET_SLEEP_POWER,
    SET_SLEEP_WINDOW,
    SET_MIN_CYCLE,
    SET_SAFE_PERIOD,
    SET_NODE_MEMORY,
    SET_LINK_RATE,
    SET_GROW_TIME,
    SET_RESTART_TIME,
    SET_LEAST_SIZE,
    SET_PLAN_EVERY,
    SET_START,
    N_SETTINGS,
} SettingId;

typedef struct {
    const char *name;
    const char *value; /* as the help shows it */
    const char *help;
    const char *fallback; /* or NULL */
} SettingInfo;

extern const SettingInfo SIM_SETTINGS[N_SETTINGS];

/* A scenario and what it points to. */
typedef struct {
    Scenario scenario;
    GArray *steps;  /* of its budget */
    json_t *labels; /* the settings that matter to it, as the results show them */
} Setup;

/* `words` has one value for each setting, or NULL. The setup is to be cleared even on failure. */
gboolean setup_read(Setup *setup, const char *const *words, const JobLog *log,
                    const TableOptions *reading, GError **error);
void setup_clear(Setup *setup);

/* The caps that are used where none are given, as text. */
char *setup_default_caps(const char *const *words, GError **error);

/* Whether the budget is a day's steps or a file, and so one value whatever commas it has. */
gboolean setup_is_schedule(const char *budget);
