/* Learning devices' power from a meter that sees only their sum. No I/O and no clock.
 *
 * Devices that finish together cannot be told apart, so the survey watches the node with none at
 * work, and then with each alone on the loop's own iterations.
 */
#pragma once

#include "lib/loop/scheduler.h"

typedef struct {
    bool has_idle;
    DeviceSet surveyed; /* since the survey last began */
    DeviceSet metered;  /* ever */
    double age_s;       /* the loop's time since it ended */

    DeviceSet subject; /* of the present step: one device, or none */
    double settled_s, watched_s, watched_j;
} PowerEstimator;

/* Plans the survey's next round, or returns false if it needs none. A round with no devices is a
 * pause of `*pause_s`. */
bool loop_survey_plan(PowerEstimator *estimator, const Scheduler *scheduler, DeviceSet allowed,
                      size_t left, Round *round, double *pause_s);

/* Takes in what the meter saw of that round, and puts what it has learned in `goal`. */
void loop_survey_learn(PowerEstimator *estimator, double time_s, double energy_j, SplitGoal *goal);

/* Counts an ordinary round's time. Power changes with the data, so the survey is repeated. */
void loop_survey_age(PowerEstimator *estimator, double time_s);
