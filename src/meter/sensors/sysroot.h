/* The root through which hardware is reached, so that any machine can be emulated or replayed.
 *
 * Paths are written as on a real machine: sysroot_read(root, "/sys/block/%s/size", name).
 * A root without a proc folder describes hardware only, and keeps this machine's /proc.
 * Every function may be called from any thread.
 */
#pragma once

#include <stdint.h>

#include "base/config.h"
#include "base/json.h"

typedef struct Sysroot Sysroot;

/* `path` is a folder or a capture. NULL means $JOULERY_SYSROOT, else the real machine. */
Sysroot *sysroot_new(const char *path, GError **error);
Sysroot *sysroot_copy(const Sysroot *root); /* without reading the configuration again */
void sysroot_free(Sysroot *root);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sysroot, sysroot_free)

/* That machine's configuration, and the user's. A capture has none. */
const Config *sysroot_config(const Sysroot *root);

/* Whether it is a capture, behind which there are no devices to open and no drivers to call. */
gboolean sysroot_is_capture(const Sysroot *root);

gboolean sysroot_has_own_proc(const Sysroot *root);

/* From now on, remembers every file and folder that is looked at. */
void sysroot_start_capture(Sysroot *root);

/* What was remembered, as the document that sysroot_new replays. */
json_t *sysroot_capture(Sysroot *root);

/* A read-only, close-on-exec descriptor to hold and read again, or -1 with errno set. */
int sysroot_open(Sysroot *root, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same for a device, which a capture does not hold, with O_RDONLY or O_WRONLY. */
int sysroot_open_device(Sysroot *root, const char *path, int access_mode);

/* Closes a descriptor, ignores -1, and preserves errno. */
void sysroot_close(int fd);

/* 0 if a file could be opened for reading, else the errno. It is not opened. */
int sysroot_access(Sysroot *root, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A file's text without surrounding white space, or NULL with errno set. */
char *sysroot_read(Sysroot *root, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, but no more than its first `limit` bytes: for files that are costly to read whole. */
char *sysroot_read_head(Sysroot *root, size_t limit, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The non-negative number that a file starts with, or -1. */
int64_t sysroot_read_number(Sysroot *root, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The names in a folder, with numbers in numerical order. Empty where there is no such folder. */
GStrv sysroot_list(Sysroot *root, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Reads a held descriptor again from its start. FALSE, with errno set, unless it holds a number. */
gboolean held_read_number(int fd, uint64_t *value);

/* The folder, or "" for the real machine. */
const char *sysroot_folder(const Sysroot *root);

/* Writes a file that exists, in one piece. FALSE with errno set if it is refused. */
gboolean sysroot_write(Sysroot *root, const char *path, const char *text);
