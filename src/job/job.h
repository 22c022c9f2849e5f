/* Launching and measuring one command. */
#pragma once

#include "job/child.h"
#include "job/options.h"
#include "job/streams.h"
#include "meter/sensors/sensors.h"
#include "meter/usage/launch.h"

typedef struct {
    ChildEnd end;
    json_t *summary; /* NULL if the command did not start, or if another rank reports the run */
} JobResult;

/* Runs the command, stores its run, and returns when it ends. Sets `error` if it did not start. */
JobResult job_run(Sensors *sensors, const JobOptions *options, GError **error);

/* The same as one of several runs, which all get the same input. */
JobResult job_run_again(Sensors *sensors, const JobOptions *options, Streams *streams,
                        GError **error);

/* The same for one rank of a launch. The ranks on a node share one meter, the nodes make one run,
 * and one rank gets the summary. */
JobResult job_run_rank(const Launch *launch, const JobOptions *options, GError **error);
