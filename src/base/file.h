/* Whole files: reading them within a limit, opening them for results, and syncing them. */
#pragma once

#include <glib.h>
#include <stdio.h>

/* A file's text, without a byte-order mark. It fails past `limit_mib`, or on a NUL byte. */
char *file_read_text(const char *path, size_t limit_mib, GError **error);

/* Opens an output file that a user named. "-" gives a duplicate of standard output. */
FILE *file_open_output(const char *path);

/* Calls fsync on a file and on its folder. */
gboolean file_sync(const char *path, GError **error);
