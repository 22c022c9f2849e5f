/* The life of jouleryd.
 *
 * It is two processes. The worker serves; the keeper only waits for it, and restores the machine
 * from the journal however the worker ended. If the keeper is killed, the worker restores and ends.
 * If both are, the journal waits for whoever comes next.
 */
#pragma once

#include <glib.h>

typedef struct {
    const char *sysroot;
    /* Started for a job: it goes to the background, serves only its own user, leaves the site's
     * defaults alone, and ends with its last client. */
    gboolean is_private;
} DaemonOptions;

/* Returns when the daemon has ended or, for a private one, once it is ready or is not needed. */
gboolean daemon_run(const DaemonOptions *options, GError **error);

/* Undoes what a daemon that is no longer running left behind. */
gboolean daemon_restore(const DaemonOptions *options, GError **error);
