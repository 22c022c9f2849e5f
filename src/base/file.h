/* Files that must survive a loss of power. */
#pragma once

#include <glib.h>

/* Waits until a file, and its name in its folder, are on the disk. */
gboolean file_sync(const char *path, GError **error);
