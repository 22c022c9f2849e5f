/* The best split of some iterations, given what they cost each device. No I/O and no clock.
 *
 * A round's energy is the idle power for its whole length, plus each device's power while it works.
 * For time, energy and their product alike, all devices in the best split finish together. That
 * split has a closed form, so the search is only for the set of devices.
 */
#pragma once

#include <joulery/loop.h>
#include <math.h>

#include "lib/loop/cost.h"

enum {
    LOOP_MAX_DEVICES = 64,
};

typedef uint64_t DeviceSet;

#define DEVICE_BIT(device) (UINT64_C(1) << (device))
#define FOR_EACH_DEVICE(device, set)                                                               \
    for (DeviceSet rest_ = (set), (device); rest_ && ((device) = __builtin_ctzll(rest_), true);    \
         rest_ &= rest_ - 1)

typedef struct {
    JouleryObjective objective;
    double idle_w, budget_w; /* the budget may be infinite */
    double power_w[LOOP_MAX_DEVICES];
} SplitGoal;

static inline bool goal_is_only_time(const SplitGoal *goal)
{
    return goal->objective == JOULERY_MIN_TIME && isinf(goal->budget_w);
}

/* Shares `iterations` among some of the candidates, which must not be empty. Returns the devices
 * that got work, and sets their counts. If none fits the budget, the one with the lowest power gets
 * everything. */
DeviceSet loop_split(const SplitGoal *goal, const Cost *costs, DeviceSet candidates,
                     size_t iterations, size_t *counts);
