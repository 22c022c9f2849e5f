/* Records one run on this node. The caller owns the loop, so it can wait for whatever it likes:
 *
 *     Recorder *recorder = recorder_new(sensors, options, usage, NULL);
 *     recorder_start(recorder);
 *     while (!wait_for_the_end(recorder_due_ns(recorder)))
 *         recorder_tick(recorder);
 *     json_t *record = recorder_finish(recorder, exit_status);
 */
#pragma once

#include "job/observer.h"
#include "meter/usage/launch.h"
#include "meter/usage/usage.h"

typedef struct Recorder Recorder;

/* Without `usage`, all of the node's energy is the job's. `launch` is NULL for a run of its own.
 * All four must outlive the recorder. */
Recorder *recorder_new(Sensors *sensors, const JobOptions *options, JobUsage *usage,
                       const Launch *launch);
void recorder_free(Recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

/* For observers_prepare. */
json_t *recorder_handout(const Recorder *recorder);

const Recording *recorder_recording(const Recorder *recorder);

/* A process, or 0 for this one, is about to start a command of the job. */
void recorder_join(Recorder *recorder, pid_t pid);

void recorder_start(Recorder *recorder);

/* When recorder_tick should next be called, on clock_now_ns. */
int64_t recorder_due_ns(const Recorder *recorder);
void recorder_tick(Recorder *recorder);

/* Ends the run now and stores it. The record lasts as long as the recorder. A negative status
 * means that there is none. */
json_t *recorder_finish(Recorder *recorder, int exit_status);
