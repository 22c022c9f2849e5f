/* The options that set frequencies and caps, or name a policy. */
#pragma once

#include "cli/cli.h"
#include "job/steering.h"

typedef struct {
    char *values[N_CONTROLS];
    gboolean is_proportional;
    char *cpus, *policy, *max_slowdown, *vary;
    GArray *cpu_list;
} SteeringOptions;

void steering_options_clear(SteeringOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SteeringOptions, steering_options_clear)

/* A command's own entries followed by these, to be freed. */
GOptionEntry *steering_options_append(SteeringOptions *options, const GOptionEntry *own);

/* `steering` lasts as long as `options`. */
gboolean steering_options_parse(SteeringOptions *options, const char *tag, Steering *steering,
                                GError **error);

/* clang-format off */
#define CLI_OPTION_VARY(name) \
    {"vary", 0, 0, G_OPTION_ARG_FILENAME, name, \
     "The control to choose: freq (the default), uncore-freq, gpu-freq, cpu-cap, dram-cap or gpu-cap", \
     "CONTROL"}
/* clang-format on */
