/* An application's time and power at settings that it has not run at, from its runs so far and from
 * how other applications respond on the same machine.
 *
 * Each other application gives a curve of log time and log power against the setting. Those that
 * look like this one weigh most. The weighted curves make a Gaussian prior, which is then
 * conditioned on this application's counters and on its own runs. So one run is enough, every
 * further run sharpens the forecast, and each forecast says how sure it is.
 */
#pragma once

#include <glib.h>

typedef enum {
    SETTING_CLOCK, /* MHz */
    SETTING_CAP,   /* watts */
} SettingKind;

/* Counters are 0 where they are not known. */
typedef struct {
    double setting;
    double time_s;
    double power_w;
    double capped_w; /* the power of the device that a cap acts on; 0 if that is power_w */
    double cycles, instructions, memory_accesses;
    double delivered; /* the clock that a CPU really ran at, or 0; projection_forecast ignores it */
} Observation;

/* An application's runs: an array of Observation, in any order and with any repeats. */
typedef GArray Sweep;

Sweep *sweep_new(void);

typedef struct {
    double setting;
    double time_s;
    double power_w;
    double time_spread; /* the standard deviation of log time; 0 where it was observed */
    int n_runs;         /* at this setting, whose mean the figures then are */
} Forecast;

/* A Forecast for each of `settings`, which are doubles in rising order and include every setting
 * of `runs`. There is at least one run. `others` are sweeps; without any, physics alone is used. */
GArray *projection_forecast(SettingKind kind, const Sweep *runs, const GPtrArray *others,
                            const GArray *settings, double default_setting);

/* Adds a setting to such an array, unless it is there. */
void settings_insert(GArray *settings, double setting);
