#include "loop/survey.h"

#include <sys/param.h>

#define SETTLE_S 0.1 /* for the sensors and the meter to catch up with a change */
#define WATCH_S 0.2
#define NEARLY 0.9
#define VALID_S_PER_DEVICE 100.0
#define FIRST_PART 64 /* of what is left, for a device whose speed is unknown */

static void start_step(Survey *survey, DeviceSet subject)
{
    survey->subject = subject;
    survey->settled_s = survey->watched_s = survey->watched_j = 0;
}

static bool is_settling(const Survey *survey)
{
    return survey->settled_s < NEARLY * SETTLE_S;
}

bool loop_survey_plan(Survey *survey, const Scheduler *scheduler, DeviceSet allowed, size_t left,
                      Round *round, double *pause_s)
{
    DeviceSet waiting = allowed & ~survey->surveyed;
    if (!waiting || __builtin_popcountll(allowed) < 2) /* with one, there is no choice to inform */
        return false;
    DeviceSet subject = survey->has_idle ? waiting & -waiting : 0;
    if (subject != survey->subject)
        start_step(survey, subject);
    *pause_s = is_settling(survey) ? SETTLE_S - survey->settled_s : WATCH_S - survey->watched_s;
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

void loop_survey_learn(Survey *survey, double time_s, double energy_j, Goal *goal)
{
    if (is_settling(survey)) {
        survey->settled_s += time_s;
        return;
    }
    survey->watched_s += time_s;
    survey->watched_j += energy_j;
    if (survey->watched_s < NEARLY * WATCH_S)
        return;
    double power_w = survey->watched_j / survey->watched_s;
    if (!survey->subject)
        goal->idle_w = power_w;
    FOR_EACH_DEVICE (device, survey->subject)
        goal->power_w[device] = MAX(power_w - goal->idle_w, 0);
    survey->has_idle = true;
    survey->surveyed |= survey->subject;
    survey->metered |= survey->subject;
    start_step(survey, 0);
}

void loop_survey_age(Survey *survey, double time_s)
{
    survey->age_s += time_s;
    if (survey->age_s > VALID_S_PER_DEVICE * __builtin_popcountll(survey->surveyed))
        *survey = (Survey){.metered = survey->metered};
}
