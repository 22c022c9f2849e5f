#include "lib/loop/scheduler.h"

#include <math.h>
#include <sys/param.h>

/* A device that was left out is tried after 8 rounds, then 16, 32 and every 64. Where rounds are
 * tiny, it also waits until its launch is a small part of the time since. */
#define FIRST_REST_ROUNDS 8U
#define MOST_DOUBLINGS 3U
#define REST_PER_LAUNCH 200
#define LONGEST_REST_S 0.1
#define TRIAL_PART 16 /* a trial is at most one part in so many of its round */
#define SMALL_PART 32
#define TRIAL_DELAY 0.02 /* of the round, which a trial may add beyond its launch */

void loop_scheduler_begin(Scheduler *scheduler, size_t iterations)
{
    scheduler->division = iterations ? (iterations - 1) / scheduler->divisions + 1 : 0;
}

DeviceSet loop_scheduler_affordable(const Scheduler *scheduler, DeviceSet devices)
{
    const SplitGoal *goal = &scheduler->goal;
    FOR_EACH_DEVICE (device, devices) {
        if (goal->idle_w + goal->power_w[device] > goal->budget_w)
            devices &= ~DEVICE_BIT(device);
    }
    return devices;
}

/* The ratios stand in for speeds. A schedule that learns wants to see every device at work. */
static void plan_by_ratios(const Scheduler *scheduler, DeviceSet allowed, Round *round)
{
    SplitGoal goal = scheduler->goal;
    if (scheduler->schedule != JOULERY_STATIC)
        goal.objective = JOULERY_MIN_TIME;
    Cost costs[LOOP_MAX_DEVICES];
    DeviceSet weighted = 0;
    FOR_EACH_DEVICE (device, allowed) {
        double ratio = scheduler->ratios[device];
        costs[device] = (Cost){.iteration_s = ratio > 0 ? 1 / ratio : 1};
        weighted |= ratio > 0 ? DEVICE_BIT(device) : 0;
    }
    round->devices =
        loop_split(&goal, costs, weighted ? weighted : allowed, round->iterations, round->counts);
}

static bool is_due(const Scheduler *scheduler, unsigned device)
{
    const Exclusion *rest = &scheduler->rests[device];
    const Cost *cost = &scheduler->costs[device];
    /* One surprise may be noise, so a device gets a second chance before it is dropped. */
    bool is_doubtful = cost->has_launch ? cost->is_surprised && !rest->trials : rest->trials < 2;
    if (is_doubtful && !(scheduler->failing & DEVICE_BIT(device)))
        return true;
    return rest->rounds >= FIRST_REST_ROUNDS << MIN(MAX(rest->trials, 1) - 1, MOST_DOUBLINGS) &&
           rest->time_s >= MIN(REST_PER_LAUNCH * cost->launch_s, LONGEST_REST_S);
}

/* Few enough iterations to hold nobody up, but for the launch. */
static size_t trial_count(const Cost *cost, size_t iterations, double round_s)
{
    size_t most = MAX(iterations / TRIAL_PART, 1);
    double spare_s = MAX(round_s - cost->launch_s, TRIAL_DELAY * round_s);
    double in_time = cost_is_known(cost) ? spare_s / cost->iteration_s : INFINITY;
    size_t count = in_time >= (double)most ? most : (size_t)in_time;
    if (!cost->has_launch && !loop_cost_is_new_size(cost, count))
        count /= 4;
    return MAX(count, 1);
}

/* A share that keeps its size never shows its launch, so it is cut for one round. That matters if
 * the share is small, and may be all launch, or if the device might save energy by working alone.
 */
static DeviceSet untried(const Scheduler *scheduler, const Round *round)
{
    if (__builtin_popcountll(round->devices) < 2)
        return 0;
    FOR_EACH_DEVICE (device, round->devices) {
        const Cost *cost = &scheduler->costs[device];
        size_t count = round->counts[device];
        if (!cost->has_launch && !loop_cost_is_new_size(cost, count) &&
            (count < round->iterations / SMALL_PART || !goal_is_only_time(&scheduler->goal)))
            return DEVICE_BIT(device);
    }
    return 0;
}

static void add_trials(const Scheduler *scheduler, DeviceSet left_out, Round *round)
{
    DeviceSet chosen = round->devices & ~left_out;
    unsigned first = __builtin_ctzll(chosen);
    double round_s = cost_time_s(&scheduler->costs[first], (double)round->counts[first]);
    size_t left = round->iterations;
    FOR_EACH_DEVICE (device, left_out) {
        if (!left || !is_due(scheduler, device))
            continue;
        round->counts[device] = trial_count(&scheduler->costs[device], left, round_s);
        round->on_trial |= DEVICE_BIT(device);
        left -= round->counts[device];
        if (isfinite(scheduler->goal.budget_w)) { /* it may not fit beside the others */
            round->iterations = round->counts[device];
            left = 0;
        }
    }
    if (!round->on_trial)
        return;
    round->devices = round->on_trial;
    if (left)
        round->devices |=
            loop_split(&scheduler->goal, scheduler->costs, chosen, left, round->counts);
}

void loop_scheduler_plan(const Scheduler *scheduler, DeviceSet allowed, size_t left, Round *round)
{
    bool is_divided = scheduler->schedule == JOULERY_SPLIT ||
                      (scheduler->schedule == JOULERY_QUICK && !scheduler->known);
    round->iterations = is_divided ? MIN(scheduler->division, left) : left;
    round->on_trial = round->failed = 0;

    DeviceSet sound = allowed & ~scheduler->failing;
    if (scheduler->schedule == JOULERY_STATIC || !sound)
        sound = allowed;
    if (scheduler->schedule == JOULERY_STATIC || !(sound & scheduler->known)) {
        plan_by_ratios(scheduler, sound, round);
        return;
    }
    round->devices = loop_split(&scheduler->goal, scheduler->costs, sound & scheduler->known,
                                round->iterations, round->counts);
    DeviceSet left_out =
        loop_scheduler_affordable(scheduler, allowed & ~round->devices) | untried(scheduler, round);
    if (left_out)
        add_trials(scheduler, left_out, round);
}

double loop_round_time_s(const Round *round)
{
    double time_s = 0;
    FOR_EACH_DEVICE (device, round->devices)
        time_s = MAX(time_s, round->time_s[device]);
    return time_s;
}

void loop_scheduler_learn(Scheduler *scheduler, DeviceSet allowed, const Round *round)
{
    DeviceSet worked = round->devices & ~round->failed;
    FOR_EACH_DEVICE (device, worked)
        loop_cost_learn(&scheduler->costs[device], round->counts[device], round->time_s[device]);
    scheduler->known |= worked;
    scheduler->failing = (scheduler->failing & ~worked) | round->failed;

    double round_s = loop_round_time_s(round);
    FOR_EACH_DEVICE (device, allowed) {
        Exclusion *rest = &scheduler->rests[device];
        if (!(round->devices & DEVICE_BIT(device)))
            *rest = (Exclusion){rest->rounds + 1, rest->trials, rest->time_s + round_s};
        else
            *rest =
                (Exclusion){.trials = round->on_trial & DEVICE_BIT(device) ? rest->trials + 1 : 0};
    }
}
