/* Summaries as people read them in a terminal. */
#pragma once

#include "base/json.h"

/* One run, or the mean of several. */
void summary_print(const json_t *summary, gboolean is_brief, FILE *stream);

/* A line for each of an array of summaries. */
void summary_print_list(const json_t *summaries, FILE *stream);

/* Each flag, as a warning. */
void summary_print_flags(const json_t *flags, FILE *stream);

/* The command as it could be typed again, cut to `width` characters. */
char *summary_command_line(const json_t *summary, int width);
