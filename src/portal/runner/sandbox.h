/* A running sandbox. A thread copies its output to the job's folder, and ends it when it passes a
 * limit or the job is cancelled. A process can have only one, since it takes over
 * standard input and the handlers of SIGTERM, SIGINT and SIGHUP. */
#pragma once

#include "base/json.h"
#include "portal/runner/init.h"

/* Why the sandbox was killed. */
typedef enum {
    KILL_NONE,
    KILL_TIME,
    KILL_MEMORY,
    KILL_OUTPUT,
    KILL_STOPPED, /* by a signal, or by the server */
} KillReason;

typedef struct Sandbox Sandbox;

/* Returns when the sandbox's init is ready. */
Sandbox *sandbox_start(const json_t *spec, const char *folder, GError **error);

/* Ends every process in it, waits for the last of their output, and frees it. */
KillReason sandbox_finish(Sandbox *sandbox);

/* Whether a cgroup limits its memory. If not, its memory is polled 20 times a second. */
gboolean sandbox_has_cgroups(const Sandbox *sandbox);

/* Sets its time limit, counted from now. */
void sandbox_set_timeout(Sandbox *sandbox, double time_s);

void sandbox_stop(Sandbox *sandbox);

/* Has init run a step, and returns the exit status. */
int sandbox_step(InitStep step);

/* A shell command that does the same, for the meter to run. It is static. */
char **sandbox_step_command(InitStep step);
