/* A collector's process, as its section [collector NAME] of the configuration describes it.
 *
 * The process is neither our child nor in our process group, so it does not get the job's signals
 * and its CPU time is not the job's. It exits when its input is closed.
 */
#pragma once

#include "base/config.h"
#include "meter/collectors/line_stream.h"
#include "meter/collectors/protocol.h"

typedef struct {
    const char *kind; /* its type, or "collector" for a command */
    Protocol *protocol;
    LineStream output;
    int input;
    GPid pid;
} Collector;

/* The command line that starts a collector. */
GStrv collector_command(const Config *config, const char *name, GError **error);

/* Starts a collector and waits until it has declared its channels, or until `stop_fd` (which may be
 * -1) is readable. Its standard error is discarded unless `shows_stderr` is set. */
Collector *collector_start(const Config *config, const char *name, gboolean shows_stderr,
                           int stop_fd, GError **error);
void collector_free(Collector *collector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_free)

/* Never waits. FALSE if the collector does not read its input. */
gboolean collector_send(Collector *collector, const char *command);

LineKind collector_parse_line(Collector *collector, char *line);
