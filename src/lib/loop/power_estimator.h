/* Learning devices' power from a meter that sees only their sum. No I/O and no clock.
 *
 * The meter cannot separate devices that work at the same time. So a survey first measures the idle
 * node, and then each device alone, on some of the loop's own iterations.
 */
#pragma once

#include "lib/loop/scheduler.h"

typedef struct {
    bool has_idle;
    DeviceSet surveyed; /* in the current survey */
    DeviceSet metered;  /* in any survey */
    double age_s;       /* the loop's running time since the survey ended */

    DeviceSet subject; /* the device being measured, or none for the idle node */
    double settled_s, watched_s, watched_j;
} PowerEstimator;

/* Plans the survey's next round, or returns false if it needs none. A round with no devices is a
 * pause of `*pause_s`. */
bool loop_survey_plan(PowerEstimator *estimator, const Scheduler *scheduler, DeviceSet allowed,
                      size_t left, Round *round, double *pause_s);

/* Records the time and energy of that round, and stores finished measurements in `goal`. */
void loop_survey_learn(PowerEstimator *estimator, double time_s, double energy_j, SplitGoal *goal);

/* Counts an ordinary round's time. Power changes with the data, so the survey is repeated. */
void loop_survey_age(PowerEstimator *estimator, double time_s);
