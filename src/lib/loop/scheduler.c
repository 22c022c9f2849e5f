#include "lib/loop/scheduler.h"

#include <math.h>
#include <sys/param.h>

/* An excluded device gets a trial after 8 rounds, then after 16, 32 and every 64. If rounds are
 * very short, it also waits until its launch time is small beside the time since its last work. */
#define FIRST_RETRY_ROUNDS 8U
#define MOST_DOUBLINGS 3U
#define WAIT_PER_LAUNCH 200
#define LONGEST_WAIT_S 0.1
#define TRIAL_PART 16 /* a trial gets at most 1/16 of its round's iterations */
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

/* Treats the ratios as speeds. Schedules that learn split for time here, whatever the objective, so
 * that every device gets measured. */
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
    const Exclusion *exclusion = &scheduler->exclusions[device];
    const Cost *cost = &scheduler->costs[device];
    /* One surprise may be noise, so a device gets a second chance before it is dropped. */
    bool is_doubtful =
        cost->has_launch ? cost->is_surprised && !exclusion->trials : exclusion->trials < 2;
    if (is_doubtful && !(scheduler->failing & DEVICE_BIT(device)))
        return true;
    return exclusion->rounds >= FIRST_RETRY_ROUNDS
                                    << MIN(MAX(exclusion->trials, 1) - 1, MOST_DOUBLINGS) &&
           exclusion->time_s >= MIN(WAIT_PER_LAUNCH * cost->launch_s, LONGEST_WAIT_S);
}

/* The size of a trial: small enough that only its launch can delay the round. */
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

/* Finds a device whose share should shrink for one round, because a share of constant size never
 * reveals the launch time. That time matters if the share is small and may be mostly launch, or if
 * the device might save energy by working alone. */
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
        if (isfinite(scheduler->goal.budget_w)) { /* under a budget, a trial runs alone */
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

    DeviceSet working = allowed & ~scheduler->failing;
    if (scheduler->schedule == JOULERY_STATIC || !working)
        working = allowed;
    if (scheduler->schedule == JOULERY_STATIC || !(working & scheduler->known)) {
        plan_by_ratios(scheduler, working, round);
        return;
    }
    round->devices = loop_split(&scheduler->goal, scheduler->costs, working & scheduler->known,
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
        Exclusion *exclusion = &scheduler->exclusions[device];
        if (!(round->devices & DEVICE_BIT(device)))
            *exclusion =
                (Exclusion){exclusion->rounds + 1, exclusion->trials, exclusion->time_s + round_s};
        else
            *exclusion = (Exclusion){
                .trials = round->on_trial & DEVICE_BIT(device) ? exclusion->trials + 1 : 0};
    }
}
