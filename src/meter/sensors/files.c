#include "meter/sensors/files.h"

#include <errno.h>
#include <unistd.h>

typedef struct {
    int fd;
    int64_t window_ns;
} HeldFile;

struct HeldFiles {
    GArray *files;
};

HeldFiles *held_files_new(void)
{
    HeldFiles *files = g_new(HeldFiles, 1);
    files->files = g_array_new(FALSE, FALSE, sizeof(HeldFile));
    return files;
}

void held_files_add(HeldFiles *files, Discovery *discovery, Channel channel, const char *path,
                    int64_t window_ns)
{
    HeldFile file = {sysroot_open(discovery->root, "%s", path), window_ns};
    uint64_t value = 0;
    /* An empty file may be temporary, so the channel is kept and the meter flags it if need be. */
    if (file.fd < 0 ||
        (!discovery->is_predicting && !held_read_number(file.fd, &value) && errno != ENODATA)) {
        gboolean is_forbidden = errno == EACCES || errno == EPERM;
        channel.denied = g_strerror(errno);
        if (!is_forbidden)
            channel.remedy = NULL;
        else if (!channel.remedy)
            channel.remedy = channel_text("ask an administrator for read access to %s", path);
    } else {
        channel.remedy = NULL;
    }
    g_array_append_val(files->files, file);
    discovery_add(discovery, channel);
}

gboolean held_files_read(gpointer files, guint index, Reading *reading)
{
    HeldFile file = g_array_index(((HeldFiles *)files)->files, HeldFile, index);
    if (!held_read_number(file.fd, &reading->count))
        return FALSE;
    reading->power_w = (double)reading->count / 1e6;
    reading->window_ns = file.window_ns;
    return TRUE;
}

void held_files_close(gpointer state)
{
    HeldFiles *files = state;
    for (guint i = 0; i < files->files->len; i++) {
        if (g_array_index(files->files, HeldFile, i).fd >= 0)
            close(g_array_index(files->files, HeldFile, i).fd);
    }
    g_array_unref(files->files);
    g_free(files);
}
