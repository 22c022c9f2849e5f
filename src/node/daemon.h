/* Starting and stopping jouleryd.
 *
 * The daemon is two processes. The worker serves clients. The supervisor waits for the worker, and
 * restores the machine from the journal however the worker ended. If the supervisor is killed, the
 * worker restores the machine and exits. If both are killed, the next daemon uses the journal.
 */
#pragma once

#include <glib.h>

typedef struct {
    const char *sysroot;
    /* A private daemon is started by `joulery run`. It goes to the background, serves only its own
     * user, does not apply the site's defaults, and exits with its last client. */
    gboolean is_private;
} DaemonOptions;

/* Returns when the daemon has ended or, for a private one, once it is ready or is not needed. */
gboolean daemon_run(const DaemonOptions *options, GError **error);

/* Undoes what a daemon that is no longer running left behind. */
gboolean daemon_restore(const DaemonOptions *options, GError **error);
