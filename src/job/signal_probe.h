/* Tells a signal that was sent to our whole process group from one that was sent to us alone.
 *
 * The first kind has reached the job already, and passing it on would deliver it twice; many
 * programs take a second SIGINT or SIGTERM as an order to quit without saving. The kernel does not
 * say which kind a signal is, so a small process in the group is asked whether it got it too.
 */
#pragma once

#include <glib.h>
#include <sys/types.h>

#define SIGNAL_PROBE_NAME "signal-witness"

typedef struct {
    pid_t pid; /* 0 while there is none */
    int socket;
} SignalProbe;

/* The signals of interest must be blocked already. */
void signal_probe_start(SignalProbe *probe);
void signal_probe_stop(SignalProbe *probe);

gboolean signal_probe_saw(SignalProbe *probe, int signal_number);
