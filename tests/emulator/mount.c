#define FUSE_USE_VERSION 31
#include "mount.h"

#include <errno.h>
#include <fuse.h>
#include <fuse_lowlevel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sensor.h"
#include "tree.h"
#include "world.h"

enum {
    STATUS_NO_FUSE = 77,
    SYSFS_FILE_SIZE = 4096
};

typedef struct {
    const Node *node;
    guint64 inode; /* when it was opened */
    void *stream;
    GString *text; /* as of the last read from the start */
    int access_mode;
} Handle;

static GMutex lock;
static gboolean hides_links;

static GMutexLocker *enter(void)
{
    GMutexLocker *locker = g_mutex_locker_new(&lock);
    world_advance();
    return locker;
}

/* Holds the lock, in an up-to-date world, until the function returns. */
#define ENTER() G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = enter()

gboolean mount_wait(void)
{
    g_mutex_unlock(&lock);
    g_usleep(2000);
    g_mutex_lock(&lock);
    world_advance();
    return !fuse_interrupted() && !fuse_session_exited(fuse_get_session(fuse_get_context()->fuse));
}

static gboolean exists(const Node *node)
{
    return node && !node->is_unloaded && !(node->file.sensor && node->file.sensor->vanished);
}

/* What an emulated /proc lacks, such as "self", is a link to the real thing. */
static gboolean leads_to_host(const char *path)
{
    return g_str_has_prefix(path, "/proc/") && !strchr(path + strlen("/proc/"), '/') &&
           !tree_find(path) && access(path, F_OK) == 0;
}

static int on_getattr(const char *path, struct stat *status,
                      G_GNUC_UNUSED struct fuse_file_info *info)
{
    ENTER();
    const Node *node = tree_find(path);
    *status = (struct stat){.st_nlink = 1, .st_uid = getuid(), .st_gid = getgid()};
    status->st_ino = node ? node->inode : G_MAXUINT32;
    if (leads_to_host(path) || (exists(node) && node->target && !hides_links))
        status->st_mode = S_IFLNK | 0777;
    else if (!exists(node))
        return -ENOENT;
    else if (node->children || node->target)
        status->st_mode = S_IFDIR | 0755;
    else
        status->st_mode = S_IFREG | node->file.mode;
    status->st_size = S_ISREG(status->st_mode) ? SYSFS_FILE_SIZE : 0;
    return 0;
}

/* Links are relative, as in sysfs, so they stay inside the mount. */
static int on_readlink(const char *path, char *buffer, size_t size)
{
    const Node *node = tree_find(path);
    g_autoptr(GString) target = g_string_new(node ? node->target->path + 1 : path);
    for (const char *c = node ? node->path + 1 : ""; *c; c++)
        if (*c == '/')
            g_string_prepend(target, "../");
    g_strlcpy(buffer, target->str, size);
    return 0;
}

static int on_readdir(const char *path, void *buffer, fuse_fill_dir_t fill,
                      G_GNUC_UNUSED off_t offset, G_GNUC_UNUSED struct fuse_file_info *info,
                      G_GNUC_UNUSED enum fuse_readdir_flags flags)
{
    ENTER();
    const Node *node = tree_find(path);
    if (!exists(node))
        return -ENOENT;
    GHashTableIter children;
    g_hash_table_iter_init(&children, (node->target ? node->target : node)->children);
    fill(buffer, ".", NULL, 0, 0);
    fill(buffer, "..", NULL, 0, 0);
    for (void *name, *child; g_hash_table_iter_next(&children, &name, &child);)
        if (exists(child))
            fill(buffer, name, NULL, 0, 0);
    return 0;
}

/* Whoever runs the emulator stands for root. As in sysfs, the mode binds root too. */
static int refusal(const Node *node, int wanted)
{
    if (!exists(node))
        return ENOENT;
    if (node->children || node->target)
        return 0;
    uid_t caller = fuse_get_context()->uid;
    int allowed = (int)node->file.mode >> (caller == 0 || caller == getuid() ? 6 : 0);
    if (node->is_busy)
        return EBUSY;
    int error = node->file.sensor ? node->file.sensor->error : 0;
    if (error == EACCES || error == EPERM)
        return error;
    return wanted & ~allowed ? EACCES : 0;
}

static int on_access(const char *path, int wanted)
{
    ENTER();
    return -refusal(tree_find(path), wanted);
}

static int on_chmod(const char *path, mode_t mode, G_GNUC_UNUSED struct fuse_file_info *info)
{
    ENTER();
    uid_t caller = fuse_get_context()->uid;
    Node *node = tree_find(path);
    if (!node)
        return -ENOENT;
    if (caller != 0 && caller != getuid())
        return -EPERM;
    node->file.mode = mode & ACCESSPERMS;
    return 0;
}

static int on_open(const char *path, struct fuse_file_info *info)
{
    ENTER();
    const Node *node = tree_find(path);
    int mode = info->flags & O_ACCMODE;
    int error = refusal(node, (mode != O_WRONLY ? R_OK : 0) | (mode != O_RDONLY ? W_OK : 0));
    if (error)
        return -error;
    const File *file = &node->file;
    Handle *handle = g_new(Handle, 1);
    *handle = (Handle){.node = node,
                       .inode = node->inode,
                       .stream = file->open ? file->open(file->data) : NULL,
                       .text = g_string_new(NULL),
                       .access_mode = info->flags & O_ACCMODE};
    info->fh = (uintptr_t)handle;
    return 0;
}

static int suffer_faults(const Sensor *sensor)
{
    while (world.now_s < sensor->hangs_until_s)
        if (!mount_wait())
            return EINTR;
    return sensor->vanished ? ENODEV : sensor->error;
}

static int on_read(G_GNUC_UNUSED const char *path, char *buffer, size_t size, off_t offset,
                   struct fuse_file_info *info)
{
    ENTER();
    Handle *handle = (Handle *)info->fh;
    if (handle->node->is_unloaded || handle->node->inode != handle->inode)
        return -ENODEV;
    const File *file = &handle->node->file;
    size_t start = handle->stream ? 0 : (size_t)offset;
    if (start == 0) {
        int error = file->sensor ? suffer_faults(file->sensor) : 0;
        g_string_truncate(handle->text, 0);
        if (!error)
            error = file->show(handle->stream ? handle->stream : file->data, handle->text);
        if (error)
            return -error;
    }
    if (start >= handle->text->len)
        return 0;
    size = MIN(size, handle->text->len - start);
    memcpy(buffer, handle->text->str + start, size);
    return (int)size;
}

/* Writing N to this file holds the Nth write to a knob, once it has taken effect, until 0 is. */
#define HOLD_FILE "/emulator/hold_write"
static long writes_to_hold = -1;

static int show_hold(G_GNUC_UNUSED void *data, GString *out)
{
    g_string_assign(out, writes_to_hold == 0 ? "held\n" : "free\n");
    return 0;
}

static int store_hold(G_GNUC_UNUSED void *data, const char *text)
{
    long count = strtol(text, NULL, 10);
    writes_to_hold = count > 0 ? count : -1;
    return 0;
}

static int on_write(G_GNUC_UNUSED const char *path, const char *buffer, size_t size,
                    G_GNUC_UNUSED off_t offset, struct fuse_file_info *info)
{
    ENTER();
    const File *file = &((Handle *)info->fh)->node->file;
    g_autofree char *text = g_strndup(buffer, size);
    int error = file->store(file->data, g_strstrip(text));
    if (file->store != store_hold && writes_to_hold > 0 && --writes_to_hold == 0) {
        while (writes_to_hold == 0 && mount_wait())
            continue;
    }
    return error ? -error : (int)size;
}

static int on_ioctl(G_GNUC_UNUSED const char *path, int request, G_GNUC_UNUSED void *address,
                    struct fuse_file_info *info, unsigned flags, void *argument)
{
    ENTER();
    const Handle *handle = flags & FUSE_IOCTL_DIR ? NULL : (Handle *)info->fh;
    return handle && handle->node->file.ioctl
               ? -handle->node->file.ioctl((unsigned)request, argument, handle->access_mode)
               : -ENOTTY;
}

static int on_release(G_GNUC_UNUSED const char *path, struct fuse_file_info *info)
{
    Handle *handle = (Handle *)info->fh;
    g_string_free(handle->text, TRUE);
    g_free(handle->stream);
    g_free(handle);
    return 0;
}

static void *on_init(G_GNUC_UNUSED struct fuse_conn_info *connection, struct fuse_config *config)
{
    config->direct_io = 1;
    config->use_ino = 1;
    config->attr_timeout = 0;
    config->entry_timeout = 3600;
    return NULL;
}

int mount_serve(const char *folder, gboolean plain_folders)
{
    static const struct fuse_operations operations = {
        .init = on_init,
        .getattr = on_getattr,
        .readlink = on_readlink,
        .readdir = on_readdir,
        .access = on_access,
        .chmod = on_chmod,
        .open = on_open,
        .read = on_read,
        .write = on_write,
        .ioctl = on_ioctl,
        .release = on_release,
    };
    hides_links = plain_folders;
    *tree_file(HOLD_FILE) = (File){0644, show_hold, store_hold};
    char *options[] = {"emulator", getuid() == 0 ? "-oallow_other" : "-orw"};
    struct fuse_args args = FUSE_ARGS_INIT(G_N_ELEMENTS(options), options);
    struct fuse *fuse = fuse_new(&args, &operations, sizeof operations, NULL);
    if (!fuse || fuse_mount(fuse, folder) != 0)
        return STATUS_NO_FUSE;
    fuse_set_signal_handlers(fuse_get_session(fuse));
    puts("ready");
    fflush(stdout);
    int result = fuse_loop_mt(fuse, 0);
    fuse_unmount(fuse);
    return result < 0;
}
