/* Counts units of work in a command's output, and passes the output on as it comes. */
#pragma once

#include <glib.h>

/* A line that matches is one unit, or as many as its group named `units` says. */
GRegex *tally_pattern(const char *text, GError **error);

typedef struct Tally Tally;

/* Until tally_finish, our standard output and error are pipes, for a command to inherit. Signals
 * must be blocked. Gives NULL, and does nothing, without a pattern. */
Tally *tally_start(GRegex *pattern, char **environment);

/* Passes on what is left, and reports the work to the meter that the environment named. */
void tally_finish(Tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_finish)
