/* The options that set frequencies and caps, or name a policy. */
#pragma once

#include "cli/cli.h"
#include "plan/tags/job_settings.h"

typedef struct {
    char *values[N_CONTROLS];
    gboolean is_proportional;
    char *cpus, *policy, *max_slowdown, *vary;
    GArray *cpu_list;
} SettingsOptions;

void settings_options_clear(SettingsOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SettingsOptions, settings_options_clear)

/* A command's own entries followed by these, to be freed. */
GOptionEntry *settings_options_append(SettingsOptions *options, const GOptionEntry *own);

/* The result points into `options`, and lasts as long as they do. */
gboolean settings_options_parse(SettingsOptions *options, const char *tag,
                                JobSettings *job_settings, GError **error);

/* clang-format off */
#define CLI_OPTION_VARY(name) \
    {"vary", 0, 0, G_OPTION_ARG_FILENAME, name, \
     "The control to choose: freq (the default), uncore-freq, gpu-freq, cpu-cap, dram-cap or gpu-cap", \
     "CONTROL"}
/* clang-format on */
