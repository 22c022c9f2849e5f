#include "meter/sensors/files.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

/* Finding the other sensors, starting the job and storing the run need descriptors too. */
#define SPARE_DESCRIPTORS 12

typedef struct {
    int fd;
    int factor_fd; /* of a number to multiply by, or -1 */
    int64_t window_ns;
    Sysroot *root;
    const char *path;
    const char *gpu_folder; /* of a GPU that may sleep, or NULL */
} HeldFile;

struct HeldFiles {
    GArray *files;
};

int held_if_spare(int fd)
{
    struct rlimit limit;
    if (fd < 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
        (rlim_t)fd + SPARE_DESCRIPTORS < limit.rlim_cur)
        return fd;
    close(fd);
    errno = EMFILE;
    return -1;
}

void channel_deny(Channel *channel, int cause, const char *remedy)
{
    channel->denied = g_strerror(cause);
    channel->remedy = cause == EACCES || cause == EPERM ? remedy : NULL;
    channel->lacks_descriptor = cause == EMFILE || cause == ENFILE;
    if (channel->lacks_descriptor)
        channel->remedy = "raise the limit on open files, as with 'ulimit -n 1024'";
}

HeldFiles *held_files_new(void)
{
    HeldFiles *files = g_new(HeldFiles, 1);
    files->files = g_array_new(FALSE, FALSE, sizeof(HeldFile));
    return files;
}

/* A GPU that is being reset refuses in the same way, and is active. */
static gboolean is_asleep(const HeldFile *file)
{
    int cause = errno;
    if (!file->gpu_folder || (cause != EPERM && cause != EBUSY))
        return FALSE;
    g_autofree char *state = sysroot_read(file->root, "%s/power/runtime_status", file->gpu_folder);
    errno = EBUSY;
    return g_strcmp0(state, "active") != 0;
}

static gboolean read_file(HeldFile *file, uint64_t *value)
{
    uint64_t factor = 1;
    if (file->fd < 0)
        file->fd = held_if_spare(sysroot_open(file->root, "%s", file->path));
    if (file->fd < 0 || !held_read_number(file->fd, value)) {
        *value = 0;
        /* A driver that is loaded again makes a new file, which the next reading opens. */
        if (file->fd >= 0 && errno == ENODEV) {
            sysroot_close(file->fd);
            file->fd = -1;
            errno = ENODEV;
        }
        return is_asleep(file);
    }
    if (file->factor_fd >= 0 && !held_read_number(file->factor_fd, &factor))
        return FALSE;
    *value *= factor;
    return TRUE;
}

static void add_file(HeldFiles *files, Discovery *discovery, Channel channel, const char *path,
                     HeldFile file)
{
    file.root = discovery->root;
    file.path = g_intern_string(path);
    file.fd = -1;
    uint64_t value = 0;
    if (discovery->is_predicting)
        file.fd = held_if_spare(sysroot_open(file.root, "%s", path));
    /* An empty or busy file may be temporary, so the channel is kept and the meter flags it if need
     * be. */
    gboolean is_usable = !channel.denied && (file.fd >= 0 || read_file(&file, &value) ||
                                             errno == ENODATA || errno == EBUSY);
    int cause = errno;
    if (is_usable)
        channel.remedy = NULL;
    else if (!channel.denied)
        channel_deny(&channel, cause,
                     channel.remedy
                         ? channel.remedy
                         : channel_text("ask an administrator for read access to %s", path));
    g_array_append_val(files->files, file);
    discovery_add(discovery, channel);
}

void held_files_add(HeldFiles *files, Discovery *discovery, Channel channel, const char *path,
                    int64_t window_ns)
{
    add_file(files, discovery, channel, path, (HeldFile){.factor_fd = -1, .window_ns = window_ns});
}

void held_files_add_gpu(HeldFiles *files, Discovery *discovery, Channel channel, const char *path,
                        const char *device)
{
    add_file(files, discovery, channel, path, (HeldFile){.factor_fd = -1, .gpu_folder = device});
}

void held_files_add_rail(HeldFiles *files, Discovery *discovery, Channel channel,
                         const char *voltage_path, const char *current_path)
{
    int fd = held_if_spare(sysroot_open(discovery->root, "%s", voltage_path));
    if (fd < 0)
        channel_deny(&channel, errno, NULL);
    add_file(files, discovery, channel, current_path, (HeldFile){.factor_fd = fd});
}

gboolean held_files_read(gpointer files, guint index, Reading *reading)
{
    HeldFile *file = &g_array_index(((HeldFiles *)files)->files, HeldFile, index);
    if (!read_file(file, &reading->count))
        return FALSE;
    reading->power_w = (double)reading->count / 1e6;
    reading->window_ns = file->window_ns;
    return TRUE;
}

void held_files_close(gpointer state)
{
    HeldFiles *files = state;
    for (guint i = 0; i < files->files->len; i++) {
        sysroot_close(g_array_index(files->files, HeldFile, i).fd);
        sysroot_close(g_array_index(files->files, HeldFile, i).factor_fd);
    }
    g_array_unref(files->files);
    g_free(files);
}
