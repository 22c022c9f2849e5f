/* The best split of some iterations, given what they cost each device. No I/O and no clock.
 *
 * Energy is the idle power for as long as the round lasts, and each device's power while it works.
 * For time, energy and their product alike, the best split has all the devices that it uses finish
 * together. That has a closed form, and so only the set of devices is searched for.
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

/* Shares `iterations` among some of the candidates, of which there is at least one. Returns those
 * that got any, and sets their counts. If none fits the budget, the leanest gets all. */
DeviceSet loop_split(const SplitGoal *goal, const Cost *costs, DeviceSet candidates,
                     size_t iterations, size_t *counts);
