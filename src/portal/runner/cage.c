#include "portal/runner/cage.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "job/cgroup.h"

#define SERVER_LEAF "joulery-server"
#define PREFIX "joulery-sandbox-"
#define OOM_COUNT "oom_kill "
#define REMOVAL_TRIES 200
#define ABANDONED_AFTER_NS (600 * NS_PER_S)

typedef struct {
    char *folder;
    gboolean is_v2;
    int members; /* its cgroup.procs */
} Group;

/* With version 2, both are the same group. */
struct Cage {
    Group memory, pids;
};

static gboolean put(const char *folder, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    gboolean is_written = (fd >= 0 && write(fd, text, strlen(text)) > 0) ||
                          error_system(error, "cannot write %s", path);
    if (fd >= 0)
        close(fd);
    return is_written;
}

void cage_make_room(void)
{
    gboolean is_v2 = FALSE;
    g_autofree char *own = cgroups_own_folder("memory", &is_v2);
    g_autofree char *leaf = own && is_v2 ? g_build_filename(own, SERVER_LEAF, NULL) : NULL;
    if (!leaf || (mkdir(leaf, 0755) != 0 && errno != EEXIST))
        return;
    if (!put(leaf, "cgroup.procs", "0", NULL) ||
        !put(own, "cgroup.subtree_control", "+memory +pids", NULL)) {
        put(own, "cgroup.procs", "0", NULL);
        rmdir(leaf);
    }
}

/* A runner that was killed leaves an empty group. That of a living one is empty only at first, and
 * its process id would prove nothing, since it may be from another namespace. */
static void remove_abandoned(const char *parent)
{
    g_autoptr(GDir) dir = g_dir_open(parent, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(parent, name, NULL);
        if (g_str_has_prefix(name, PREFIX) &&
            g_ascii_strtoll(name + strlen(PREFIX), NULL, 10) < clock_now_ns() - ABANDONED_AFTER_NS)
            rmdir(path);
    }
}

static gboolean group_make(Group *group, const char *controller, int64_t now_ns, GError **error)
{
    g_autofree char *parent = cgroups_own_folder(controller, &group->is_v2);
    if (!parent)
        return error_failed(error, "no cgroup has the %s controller", controller);
    if (g_str_has_suffix(parent, "/" SERVER_LEAF))
        *strrchr(parent, '/') = '\0';
    remove_abandoned(parent);
    group->folder = g_strdup_printf("%s/" PREFIX "%" G_GINT64_FORMAT, parent, now_ns);
    g_autofree char *members = g_build_filename(group->folder, "cgroup.procs", NULL);
    return ((mkdir(group->folder, 0755) == 0 || errno == EEXIST) &&
            (group->members = open(members, O_WRONLY | O_CLOEXEC)) >= 0) ||
           error_system(error, "cannot make a cgroup in %s", parent);
}

Cage *cage_new(double memory_bytes, double processes, GError **error)
{
    Cage *cage = g_new0(Cage, 1);
    cage->memory.members = cage->pids.members = -1;
    int64_t now_ns = clock_now_ns();
    const Group *memory = &cage->memory;
    g_autofree char *bytes = g_strdup_printf("%.0f", memory_bytes);
    g_autofree char *count = g_strdup_printf("%.0f", processes);
    if (!group_make(&cage->memory, "memory", now_ns, error) ||
        !group_make(&cage->pids, "pids", now_ns, error) ||
        !put(memory->folder, memory->is_v2 ? "memory.max" : "memory.limit_in_bytes", bytes,
             error) ||
        !put(cage->pids.folder, "pids.max", count, error)) {
        cage_free(cage);
        return NULL;
    }
    /* A kernel without swap has neither file. */
    put(memory->folder, "memory.swap.max", "0", NULL);
    put(memory->folder, "memory.memsw.limit_in_bytes", bytes, NULL);
    return cage;
}

static void group_remove(Group *group)
{
    if (group->members >= 0)
        close(group->members);
    for (int i = 0; group->folder && i < REMOVAL_TRIES && rmdir(group->folder) && errno == EBUSY;
         i++)
        g_usleep(5000);
    g_free(group->folder);
}

void cage_free(Cage *cage)
{
    group_remove(&cage->memory);
    group_remove(&cage->pids);
    g_free(cage);
}

gboolean cage_enter(const Cage *cage)
{
    return write(cage->memory.members, "0", 1) == 1 && write(cage->pids.members, "0", 1) == 1;
}

gboolean cage_ran_out_of_memory(const Cage *cage)
{
    const char *name = cage->memory.is_v2 ? "memory.events" : "memory.oom_control";
    g_autofree char *path = g_build_filename(cage->memory.folder, name, NULL), *text = NULL;
    const char *line =
        g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, OOM_COUNT) : NULL;
    return line && line[strlen(OOM_COUNT)] != '0';
}
