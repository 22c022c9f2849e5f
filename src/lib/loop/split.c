#include "lib/loop/split.h"

#include <math.h>

/* Enough for every subset of 12 devices. With more devices, the search starts with the sets that
 * would be best with no launch times and no budget. */
#define MOST_SETS 4096

/* Devices that finish together. */
typedef struct {
    DeviceSet set;
    double per_s;         /* their combined iterations per second */
    double missed;        /* the iterations that they could have run while launching */
    double last_launch_s; /* the longest */
    double power_w;
} FinishGroup;

typedef struct {
    const SplitGoal *goal;
    const Cost *costs;
    double iterations;
    unsigned order[LOOP_MAX_DEVICES], n, visits;
    FinishGroup best;
    double best_score;
} SplitSearch;

static FinishGroup group_with(FinishGroup group, const SplitSearch *search, unsigned device)
{
    const Cost *cost = &search->costs[device];
    group.set |= DEVICE_BIT(device);
    group.per_s += 1 / cost->iteration_s;
    group.missed += cost->launch_s / cost->iteration_s;
    if (cost->launch_s > group.last_launch_s)
        group.last_launch_s = cost->launch_s;
    group.power_w += search->goal->power_w[device];
    return group;
}

static double finish_s(const SplitSearch *search, const FinishGroup *group)
{
    return (search->iterations + group->missed) / group->per_s;
}

/* An insertion sort, since the devices are few and this runs before every round. */
static void sort_devices(SplitSearch *search, DeviceSet candidates, const double *keys)
{
    FOR_EACH_DEVICE (device, candidates) {
        unsigned at = search->n++;
        for (; at > 0 && keys[search->order[at - 1]] > keys[device]; at--)
            search->order[at] = search->order[at - 1];
        search->order[at] = device;
    }
}

/* With only time at stake, a device helps if it has launched before the others would finish. */
static FinishGroup fastest(SplitSearch *search)
{
    FinishGroup group = {0};
    for (unsigned i = 0; i < search->n; i++) {
        unsigned device = search->order[i];
        if (!group.set || search->costs[device].launch_s < finish_s(search, &group))
            group = group_with(group, search, device);
    }
    return group;
}

static double score(const SplitGoal *goal, double time_s, double power_w)
{
    if (goal->objective == JOULERY_MIN_TIME)
        return time_s;
    return power_w * time_s * (goal->objective == JOULERY_MIN_EDP ? time_s : 1);
}

static void extend(SplitSearch *search, FinishGroup group, unsigned from)
{
    for (unsigned i = from; i < search->n && search->visits++ < MOST_SETS; i++) {
        FinishGroup larger = group_with(group, search, search->order[i]);
        double time_s = finish_s(search, &larger);
        if (larger.power_w > search->goal->budget_w ||
            (group.set && larger.last_launch_s >= time_s))
            continue;
        double larger_score = score(search->goal, time_s, larger.power_w);
        /* Of sets that use the same energy, the faster wins. */
        if (larger_score < search->best_score ||
            (larger_score <= search->best_score && time_s < finish_s(search, &search->best))) {
            search->best = larger;
            search->best_score = larger_score;
        }
        extend(search, larger, i + 1);
    }
}

static FinishGroup best_within_budget(SplitSearch *search)
{
    const double *power_w = search->goal->power_w;
    unsigned lowest_power = search->order[0];
    for (unsigned i = 1; i < search->n; i++) {
        if (power_w[search->order[i]] < power_w[lowest_power])
            lowest_power = search->order[i];
    }
    FinishGroup idle = {.power_w = search->goal->idle_w};
    search->best = group_with(idle, search, lowest_power);
    search->best_score = INFINITY;
    search->visits = 0;
    extend(search, idle, 0);
    return search->best;
}

/* Rounds down, and gives each iteration that is left to whoever would finish it first. */
static DeviceSet assign_iterations(const Cost *costs, DeviceSet set, double time_s, size_t left,
                                   size_t *counts)
{
    DeviceSet used = 0;
    FOR_EACH_DEVICE (device, set) {
        double exact = (time_s - costs[device].launch_s) / costs[device].iteration_s;
        counts[device] = exact >= (double)left ? left : exact > 0 ? (size_t)exact : 0;
        left -= counts[device];
        used |= counts[device] ? DEVICE_BIT(device) : 0;
    }
    while (left > 0) {
        size_t step =
            1 + left / LOOP_MAX_DEVICES; /* more than one only past a double's precision */
        unsigned first = __builtin_ctzll(set);
        FOR_EACH_DEVICE (device, set) {
            if (cost_time_s(&costs[device], (double)(counts[device] + step)) <
                cost_time_s(&costs[first], (double)(counts[first] + step)))
                first = device;
        }
        counts[first] += step;
        left -= step;
        used |= DEVICE_BIT(first);
    }
    return used;
}

DeviceSet loop_split(const SplitGoal *goal, const Cost *costs, DeviceSet candidates,
                     size_t iterations, size_t *counts)
{
    bool is_only_time = goal_is_only_time(goal);
    double keys[LOOP_MAX_DEVICES];
    FOR_EACH_DEVICE (device, candidates) {
        const Cost *cost = &costs[device];
        keys[device] = is_only_time ? cost->launch_s : goal->power_w[device] * cost->iteration_s;
    }
    SplitSearch search = {.goal = goal, .costs = costs, .iterations = (double)iterations};
    sort_devices(&search, candidates, keys);
    FinishGroup group = is_only_time ? fastest(&search) : best_within_budget(&search);
    return assign_iterations(costs, group.set, finish_s(&search, &group), iterations, counts);
}
