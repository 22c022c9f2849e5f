/* What `calibrate` and `proportion` share: the choice of a meter, and running the steps. */
#pragma once

#include "cli/cli.h"
#include "job/calibrate/step.h"

typedef struct {
    char *step, *watts, *sysroot;
    gboolean ask;
    gboolean needs_idle; /* it is an error if other work keeps the first step from being idle */
} LoadStepsOptions;

/* clang-format off */
#define LOAD_STEPS_OPTIONS(options) \
    {"step", 0, 0, G_OPTION_ARG_FILENAME, &(options)->step, \
     "How long to measure each load (default: 10s, or ten readings of the meter)", "TIME"}, \
    {"ask", 0, 0, G_OPTION_ARG_NONE, &(options)->ask, \
     "Ask for the machine's watts during each load, as read off a wall meter", NULL}, \
    {"watts", 0, 0, G_OPTION_ARG_FILENAME, &(options)->watts, \
     "Those watts, one for each load in turn", "W,W,..."}, \
    CLI_OPTION_SYSROOT(&(options)->sysroot)
/* clang-format on */

/* Fills in every step, and returns the sensors that it used. `file` is for a drive's loads. */
Sensors *load_steps_run(const LoadStepsOptions *options, GArray *steps, int file, GError **error);

/* In words, what the best available meter covered during the steps. */
const char *load_steps_meter_name(const LoadStepsOptions *options, const Sensors *sensors);
