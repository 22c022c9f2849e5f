#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

char *file_read_text(const char *path, size_t limit_mib, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    char block[1 << 16];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t n = -1;
    while (fd >= 0 && (n = read(fd, block, sizeof block)) > 0 &&
           text->len + (size_t)n <= limit_mib << 20 && !memchr(block, '\0', (size_t)n))
        g_string_append_len(text, block, n);
    if (n < 0)
        error_input(error, "cannot read %s: %s", path, g_strerror(errno));
    else if (n > 0 && memchr(block, '\0', (size_t)n))
        error_input(error, "%s is not text (save it in UTF-8)", path);
    else if (n > 0)
        error_input(error, "%s is larger than the limit of %zu MiB", path, limit_mib);
    if (fd >= 0)
        close(fd);
    if (g_str_has_prefix(text->str, BYTE_ORDER_MARK))
        g_string_erase(text, 0, strlen(BYTE_ORDER_MARK));
    return n == 0 ? g_string_free(g_steal_pointer(&text), FALSE) : NULL;
}

FILE *file_open_output(const char *path)
{
    if (strcmp(path, "-") != 0)
        return fopen(path, "we");
    fflush(stdout);
    return fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w");
}

static gboolean sync_one(const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    gboolean is_synced =
        (fd >= 0 && fsync(fd) == 0) || error_system(error, "cannot write %s to disk", path);
    if (fd >= 0)
        close(fd);
    return is_synced;
}

gboolean file_sync(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return sync_one(path, error) && sync_one(folder, error);
}
