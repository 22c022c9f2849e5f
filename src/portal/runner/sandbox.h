/* A running sandbox. A thread copies its output to the job's folder, and ends it when it passes a
 * limit or the job is cancelled. A process has one at most, since it takes over standard input and
 * the signals that end a process. */
#pragma once

#include "base/json.h"
#include "portal/runner/init.h"

typedef enum {
    BREACH_NONE,
    BREACH_TIME,
    BREACH_MEMORY,
    BREACH_OUTPUT,
    BREACH_STOPPED, /* by a signal, or by the server */
} Breach;

typedef struct Sandbox Sandbox;

/* Returns when the keeper is ready. */
Sandbox *sandbox_start(const json_t *order, const char *folder, GError **error);

/* Ends every process in it, waits for the last of their output, and frees it. */
Breach sandbox_finish(Sandbox *sandbox);

/* Whether the kernel bounds its memory, which is otherwise only looked at 20 times a second. */
gboolean sandbox_has_cgroups(const Sandbox *sandbox);

/* Sets how long it may live from now. */
void sandbox_allow(Sandbox *sandbox, double time_s);

void sandbox_stop(Sandbox *sandbox);

/* Has the keeper take a step, and returns its exit status. */
int sandbox_step(InitStep step);

/* A command that does the same, for the meter to run. It lasts for good. */
char **sandbox_step_command(InitStep step);
