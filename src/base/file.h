/* Whole files: reading them within a limit, opening them for results, and syncing them. */
#pragma once

#include <glib.h>
#include <stdio.h>

/* A file's text, without a byte-order mark. More than `limit_mib` is refused, and so is a NUL. */
char *file_read_text(const char *path, size_t limit_mib, GError **error);

/* Opens a file that a user named for a result. "-" is standard output, which fclose leaves open. */
FILE *file_open_output(const char *path);

/* Waits until a file, and its name in its folder, are on the disk. */
gboolean file_sync(const char *path, GError **error);
