#include "job/observers/mounts.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_PROCESSES 16
#define MAX_FILES 64

/* Less than this is a program being loaded, a log, or our own trace. */
#define NOTABLE_BYTES 16e6
#define NOTABLE_BYTES_PER_S 1e5

static const char *const NETWORK_TYPES[] = {
    "nfs",       "nfs4",           "lustre", "gpfs", "beegfs", "ceph",           "cifs",
    "smb3",      "panfs",          "wekafs", "afs",  "dvs",    "fuse.glusterfs", "fuse.sshfs",
    "fuse.daos", "fuse.ceph-fuse", NULL};

typedef struct {
    const char *source, *path, *type;
    gboolean is_remote, is_used;
    double first_bytes, bytes;
} Mount;

struct Mounts {
    Sysroot *root;
    GArray *all;
    int n_unseen; /* remote ones on which no file has been seen */
    gboolean has_nfs;
};

/* The mount that a path lies on: the longest that holds it, and of equals the latest. */
static Mount *mount_of(const Mounts *mounts, const char *path)
{
    Mount *best = NULL;
    for (guint i = 0; i < mounts->all->len; i++) {
        Mount *mount = &g_array_index(mounts->all, Mount, i);
        size_t length = g_str_equal(mount->path, "/") ? 0 : strlen(mount->path);
        if (strncmp(path, mount->path, length) == 0 && (path[length] == '/' || !path[length]) &&
            (!best || strlen(mount->path) >= strlen(best->path)))
            best = mount;
    }
    return best;
}

/* After each mount's line, NFS has "bytes:", whose fifth and sixth numbers went over the wire. */
static void read_traffic(Mounts *mounts)
{
    g_autofree char *text =
        mounts->has_nfs ? sysroot_read(mounts->root, "/proc/self/mountstats") : NULL;
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    Mount *mount = NULL;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit_set(g_strstrip(*line), " \t", 8);
        if (g_strv_length(words) < 7)
            continue;
        g_autofree char *path = g_strcompress(words[4]);
        if (g_str_equal(words[0], "device"))
            mount = mount_of(mounts, path);
        else if (mount && g_str_equal(words[0], "bytes:"))
            mount->bytes = g_ascii_strtod(words[5], NULL) + g_ascii_strtod(words[6], NULL);
    }
}

Mounts *mounts_open(Sysroot *root)
{
    Mounts *mounts = g_new(Mounts, 1);
    *mounts = (Mounts){.root = root, .all = g_array_new(FALSE, FALSE, sizeof(Mount))};
    g_autofree char *text = sysroot_read(root, "/proc/mounts");
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", 4);
        if (g_strv_length(words) < 3)
            continue;
        g_autofree char *path = g_strcompress(words[1]);
        Mount mount = {.source = g_intern_string(words[0]),
                       .path = g_intern_string(path),
                       .type = g_intern_string(words[2]),
                       .is_remote = g_strv_contains(NETWORK_TYPES, words[2])};
        mounts->n_unseen += mount.is_remote;
        mounts->has_nfs |= mount.is_remote && g_str_has_prefix(mount.type, "nfs");
        g_array_append_val(mounts->all, mount);
    }
    read_traffic(mounts);
    for (guint i = 0; i < mounts->all->len; i++) {
        Mount *mount = &g_array_index(mounts->all, Mount, i);
        mount->first_bytes = mount->bytes;
    }
    return mounts;
}

void mounts_close(Mounts *mounts)
{
    g_array_unref(mounts->all);
    g_free(mounts);
}

/* The standard streams are left out: every batch job's log is on a shared file system. */
static void look_at_process(Mounts *mounts, int pid)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) fds = g_dir_open(folder, 0, NULL);
    const char *name = NULL;
    for (int n = 0; fds && n < MAX_FILES && (name = g_dir_read_name(fds)); n++) {
        g_autofree char *link = g_build_filename(folder, name, NULL);
        g_autofree char *path =
            strtol(name, NULL, 10) > STDERR_FILENO ? g_file_read_link(link, NULL) : NULL;
        Mount *mount = path && *path == '/' ? mount_of(mounts, path) : NULL;
        if (mount && mount->is_remote && !mount->is_used) {
            mount->is_used = TRUE;
            mounts->n_unseen--;
        }
    }
}

void mounts_look(Mounts *mounts, GHashTable *pids)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, pids);
    gpointer pid = NULL;
    for (int n = 0;
         mounts->n_unseen > 0 && n < MAX_PROCESSES && g_hash_table_iter_next(&iterator, &pid, NULL);
         n++)
        look_at_process(mounts, GPOINTER_TO_INT(pid));
}

void mounts_describe(Mounts *mounts, double time_s, json_t *record)
{
    read_traffic(mounts);
    g_autoptr(json_t) list = json_array();
    for (guint i = 0; i < mounts->all->len; i++) {
        const Mount *mount = &g_array_index(mounts->all, Mount, i);
        if (mount->is_used ||
            mount->bytes - mount->first_bytes > NOTABLE_BYTES + NOTABLE_BYTES_PER_S * time_s)
            json_array_append_new(list,
                                  json_pack("{so so ss}", "source", json_text(mount->source),
                                            "mount", json_text(mount->path), "type", mount->type));
    }
    if (json_array_size(list) > 0)
        json_object_set(record, "network_file_systems", list);
}
