/* Whole files: reading them within a limit, and making them survive a loss of power. */
#pragma once

#include <glib.h>

/* A file's text, without a byte-order mark. More than `limit_mib` is refused, and so is a NUL. */
char *file_read_text(const char *path, size_t limit_mib, GError **error);

/* Waits until a file, and its name in its folder, are on the disk. */
gboolean file_sync(const char *path, GError **error);
