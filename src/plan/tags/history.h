/* Which of a tag's runs still say something about its next one. */
#pragma once

#include "model/projection.h"

typedef struct {
    Observation run;
    double work; /* the units that it reported, or 0 */
    gboolean has_failed;
    gboolean hit_limit; /* it was ended by a time limit */
} TagRun;

typedef struct {
    Sweep *runs;
    gboolean is_per_work;     /* times and counters are for one unit of work */
    gboolean is_time_limited; /* its time does not follow its speed, and nothing else tells of it */
    gboolean has_changed;     /* earlier runs were of another workload, and are left out */
} TagHistory;

/* `tag_runs` go from the oldest to the newest. The caller frees the result's `runs`. */
TagHistory tag_history_from(const GArray *tag_runs, SettingKind kind, double default_setting);
