/* The lines of a user's file, in constant memory. The file may be gzipped, or UTF-16 with a
 * byte-order mark, and its lines may end in LF, CRLF or CR. "-" is standard input. */
#pragma once

#include <glib.h>

#define LINE_LIMIT (1 << 20) /* bytes */

typedef struct Lines Lines;

Lines *lines_open(const char *path, GError **error);
void lines_free(Lines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lines, lines_free)

/* The next line without its ending, which lasts until the next call. NULL at the end, or on an
 * error. */
char *lines_next(Lines *lines, size_t *length, GError **error);

/* The buffered text that has not been returned yet. After lines_open, that is the whole file or at
 * least 64 kB of it. `is_all` tells whether it reaches the end of the file. */
const char *lines_ahead(const Lines *lines, gboolean *is_all);

/* The number of the line that was last returned, from 1. */
long lines_number(const Lines *lines);

/* The file's name, for messages. */
const char *lines_name(const Lines *lines);

void lines_rename(Lines *lines, const char *name);
void lines_set_limit(Lines *lines, size_t bytes);

/* From here on, skips NUL bytes, which serial ports put into text. */
void lines_drop_nuls(Lines *lines);

/* For a file whose text is followed by binary data. lines_take returns the next bytes, which last
 * until the next call. It returns NULL if too few are left, or if `size` is over the line limit. */
const char *lines_take(Lines *lines, size_t size, GError **error);
gboolean lines_has_more(Lines *lines, GError **error);
