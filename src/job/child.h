/* The user's command, run as `time` would run it: with our streams, terminal and process group.
 * Signals that are sent to us reach it, once, and its orphans become our children. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* As with env. */
enum {
    EXIT_OWN_FAILURE = 125,
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
};

typedef struct {
    int status;          /* as a shell gives it: 128 + N after signal N */
    int interrupt;       /* the last SIGINT, SIGTERM, SIGHUP or SIGQUIT that we got, or 0 */
    gboolean is_overdue; /* its time ran out */
    double unseen_s;     /* if we were stopped: how much earlier it may have ended than we saw */
} ChildEnd;

typedef struct Child Child;

/* From here until child_free, signals wait for child_wait instead of acting on us. */
Child *child_new(void);
void child_free(Child *child);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Child, child_free)

/* On failure, the status is one of those above. */
gboolean child_start(Child *child, char **command, char **environment, GError **error);

/* Returns TRUE once the command has ended, and FALSE at the deadline or after a signal. */
gboolean child_wait(Child *child, int64_t deadline_ns);

/* Gives the command, before it starts, a time after which child_wait ends it. */
void child_limit(Child *child, double limit_s);

/* Ends the time limit now. */
void child_expire(Child *child);

/* Ends every process that has descended from us since child_limit: by SIGTERM, then SIGKILL. */
void child_end_tree(Child *child);

ChildEnd child_end(const Child *child);
