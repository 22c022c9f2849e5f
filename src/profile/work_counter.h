/* Counts units of work in a command's output, and passes the output on as it comes. */
#pragma once

#include <glib.h>

/* A line that matches is one unit, or as many as its group named `units` says. */
GRegex *work_counter_pattern(const char *text, GError **error);

typedef struct WorkCounter WorkCounter;

/* Until work_counter_finish, our standard output and error are pipes, for a command to inherit.
 * Signals must be blocked. Gives NULL, and does nothing, without a pattern. */
WorkCounter *work_counter_start(GRegex *pattern, char **environment);

/* Passes on what is left, and reports the work to the meter that the environment named. */
void work_counter_finish(WorkCounter *work_counter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WorkCounter, work_counter_finish)
