/* What a sandbox contains, as the command line of bubblewrap. */
#pragma once

#include "base/json.h"

typedef struct {
    GPtrArray *command; /* ends in NULL */
    GArray *fds;        /* of int: what bubblewrap must inherit */
    GPtrArray *visible; /* the paths of this machine that it has */
} BwrapCommand;

/* With `limits_processes`, the keeper sets the limit that a cgroup otherwise would. */
gboolean bwrap_command_make(BwrapCommand *bwrap, const json_t *order, gboolean limits_processes,
                            GError **error);

void bwrap_command_clear(BwrapCommand *bwrap);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BwrapCommand, bwrap_command_clear)
