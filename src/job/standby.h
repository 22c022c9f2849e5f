/* A forked copy of the meter that acts only if the meter is killed.
 *
 * Regions are worked out from the meter's memory when the job ends, which is too slow to do every
 * second. So each second the meter replaces its standby, which has that memory as of then.
 */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* Starts zeroed. */
typedef struct {
    pid_t pid, dismissed_pid;
    int socket;
} Standby;

/* Dismisses any earlier standby. The new one calls `rescue` if we die before dismissing it. */
void standby_renew(Standby *standby, void (*rescue)(gpointer data), gpointer data);

/* Dismisses the standby, and waits until it has gone. */
void standby_stop(Standby *standby);
