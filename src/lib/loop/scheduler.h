/* The schedules: how a pass is cut into rounds, and who runs what in each. No I/O and no clock.
 *
 *     loop_scheduler_begin(scheduler, iterations);
 *     while (left > 0) {
 *         loop_scheduler_plan(scheduler, allowed, left, &round);
 *         ... run it, and set round.time_s and round.failed ...
 *         loop_scheduler_learn(scheduler, allowed, &round);
 *         left -= round.iterations;
 *     }
 */
#pragma once

#include "lib/loop/split.h"

typedef struct {
    size_t iterations;
    DeviceSet devices;
    DeviceSet on_trial; /* excluded devices that get a little work, to measure them again */
    DeviceSet failed;
    size_t counts[LOOP_MAX_DEVICES]; /* only those of `devices` are set */
    double time_s[LOOP_MAX_DEVICES];
} Round;

/* How long a device has been left out. */
typedef struct {
    unsigned rounds, trials;
    double time_s;
} Exclusion;

typedef struct {
    JoulerySchedule schedule;
    unsigned divisions;
    SplitGoal goal;
    double ratios[LOOP_MAX_DEVICES];

    size_t division; /* the iterations in one division of this pass */
    DeviceSet known, failing;
    Cost costs[LOOP_MAX_DEVICES];
    Exclusion exclusions[LOOP_MAX_DEVICES];
} Scheduler;

void loop_scheduler_begin(Scheduler *scheduler, size_t iterations);

/* Those of `devices` that fit the budget when they work alone. */
DeviceSet loop_scheduler_affordable(const Scheduler *scheduler, DeviceSet devices);

/* Plans a round of at least one of the `left` iterations, on some of the allowed devices. */
void loop_scheduler_plan(const Scheduler *scheduler, DeviceSet allowed, size_t left, Round *round);

void loop_scheduler_learn(Scheduler *scheduler, DeviceSet allowed, const Round *round);

/* How long a round took. */
double loop_round_time_s(const Round *round);
