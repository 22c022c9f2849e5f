/* Serves the tree through FUSE. One lock covers every request, so callbacks need none. */
#pragma once

#include <glib.h>

/* Prints "ready" once mounted, and returns an exit status after SIGTERM or an unmount.
 * With `plain_folders`, links look like the folders that they lead to.
 */
int mount_serve(const char *folder, gboolean plain_folders);

/* Lets other requests and a little time pass. FALSE if the caller has stopped waiting. */
gboolean mount_wait(void);
