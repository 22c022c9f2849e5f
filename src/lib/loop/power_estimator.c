#include "lib/loop/power_estimator.h"

#include <sys/param.h>

#define SETTLE_S 0.1 /* for the sensors and the meter to catch up with a change */
#define WATCH_S 0.2
#define NEARLY 0.9
#define VALID_S_PER_DEVICE 100.0
#define FIRST_PART 64 /* a device of unknown speed gets 1/64 of the remaining iterations */

static void start_step(PowerEstimator *estimator, DeviceSet subject)
{
    estimator->subject = subject;
    estimator->settled_s = estimator->watched_s = estimator->watched_j = 0;
}

static bool is_settling(const PowerEstimator *estimator)
{
    return estimator->settled_s < NEARLY * SETTLE_S;
}

bool loop_survey_plan(PowerEstimator *estimator, const Scheduler *scheduler, DeviceSet allowed,
                      size_t left, Round *round, double *pause_s)
{
    DeviceSet waiting = allowed & ~estimator->surveyed;
    if (!waiting || __builtin_popcountll(allowed) < 2) /* one device leaves no choice */
        return false;
    DeviceSet subject = estimator->has_idle ? waiting & -waiting : 0;
    if (subject != estimator->subject)
        start_step(estimator, subject);
    *pause_s =
        is_settling(estimator) ? SETTLE_S - estimator->settled_s : WATCH_S - estimator->watched_s;
    round->devices = subject;
    round->iterations = round->on_trial = round->failed = 0;
    FOR_EACH_DEVICE (device, subject) {
        const Cost *cost = &scheduler->costs[device];
        double count = cost_is_known(cost)
                           ? MAX(*pause_s - cost->launch_s, cost->launch_s) / cost->iteration_s
                           : (double)left / FIRST_PART;
        round->iterations = count >= (double)left ? left : MAX((size_t)count, 1);
        round->counts[device] = round->iterations;
    }
    return true;
}

void loop_survey_learn(PowerEstimator *estimator, double time_s, double energy_j, SplitGoal *goal)
{
    if (is_settling(estimator)) {
        estimator->settled_s += time_s;
        return;
    }
    estimator->watched_s += time_s;
    estimator->watched_j += energy_j;
    if (estimator->watched_s < NEARLY * WATCH_S)
        return;
    double power_w = estimator->watched_j / estimator->watched_s;
    if (!estimator->subject)
        goal->idle_w = power_w;
    FOR_EACH_DEVICE (device, estimator->subject)
        goal->power_w[device] = MAX(power_w - goal->idle_w, 0);
    estimator->has_idle = true;
    estimator->surveyed |= estimator->subject;
    estimator->metered |= estimator->subject;
    start_step(estimator, 0);
}

void loop_survey_age(PowerEstimator *estimator, double time_s)
{
    estimator->age_s += time_s;
    if (estimator->age_s > VALID_S_PER_DEVICE * __builtin_popcountll(estimator->surveyed))
        *estimator = (PowerEstimator){.metered = estimator->metered};
}
