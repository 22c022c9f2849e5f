#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"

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
