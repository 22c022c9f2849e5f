/* The bubblewrap command line that sets up a job's sandbox. */
#pragma once

#include "base/json.h"

typedef struct {
    GPtrArray *command; /* ends in NULL */
    GArray *fds;        /* of int: what bubblewrap must inherit */
    GPtrArray *visible; /* the host's paths that are in the sandbox */
} BwrapCommand;

/* With `limits_processes`, the sandbox's init sets RLIMIT_NPROC, for lack of a cgroup. */
gboolean bwrap_command_make(BwrapCommand *bwrap, const json_t *spec, gboolean limits_processes,
                            GError **error);

void bwrap_command_clear(BwrapCommand *bwrap);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BwrapCommand, bwrap_command_clear)
