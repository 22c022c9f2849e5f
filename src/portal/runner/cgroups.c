#include "portal/runner/cgroups.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "meter/usage/cgroup.h"

#define SERVER_LEAF "joulery-server"
#define PREFIX "joulery-sandbox-"
#define OOM_COUNT "oom_kill "
#define REMOVAL_TRIES 200
#define ABANDONED_AFTER_NS (600 * NS_PER_S)

typedef struct {
    char *folder;
    gboolean is_v2;
    int procs_fd; /* cgroup.procs */
} Cgroup;

/* With version 2, both are the same group. */
struct SandboxCgroups {
    Cgroup memory, pids;
};

static gboolean write_file(const char *folder, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    gboolean is_written = (fd >= 0 && write(fd, text, strlen(text)) > 0) ||
                          error_system(error, "cannot write %s", path);
    if (fd >= 0)
        close(fd);
    return is_written;
}

void sandbox_cgroups_prepare(void)
{
    gboolean is_v2 = FALSE;
    g_autofree char *own = cgroups_own_folder("memory", &is_v2);
    g_autofree char *leaf = own && is_v2 ? g_build_filename(own, SERVER_LEAF, NULL) : NULL;
    if (!leaf || (mkdir(leaf, 0755) != 0 && errno != EEXIST))
        return;
    if (!write_file(leaf, "cgroup.procs", "0", NULL) ||
        !write_file(own, "cgroup.subtree_control", "+memory +pids", NULL)) {
        write_file(own, "cgroup.procs", "0", NULL);
        rmdir(leaf);
    }
}

/* Removes the empty groups of runners that were killed. A live runner's group is empty only at its
 * start, so the age in the name decides. A process id could be from another PID namespace. */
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

static gboolean group_make(Cgroup *group, const char *controller, int64_t now_ns, GError **error)
{
    g_autofree char *parent = cgroups_own_folder(controller, &group->is_v2);
    if (!parent)
        return error_failed(error, "no cgroup has the %s controller", controller);
    if (g_str_has_suffix(parent, "/" SERVER_LEAF))
        *strrchr(parent, '/') = '\0';
    remove_abandoned(parent);
    group->folder = g_strdup_printf("%s/" PREFIX "%" G_GINT64_FORMAT, parent, now_ns);
    g_autofree char *procs = g_build_filename(group->folder, "cgroup.procs", NULL);
    return ((mkdir(group->folder, 0755) == 0 || errno == EEXIST) &&
            (group->procs_fd = open(procs, O_WRONLY | O_CLOEXEC)) >= 0) ||
           error_system(error, "cannot make a cgroup in %s", parent);
}

SandboxCgroups *sandbox_cgroups_new(double memory_bytes, double processes, GError **error)
{
    SandboxCgroups *cgroups = g_new0(SandboxCgroups, 1);
    cgroups->memory.procs_fd = cgroups->pids.procs_fd = -1;
    int64_t now_ns = clock_now_ns();
    const Cgroup *memory = &cgroups->memory;
    g_autofree char *bytes = g_strdup_printf("%.0f", memory_bytes);
    g_autofree char *count = g_strdup_printf("%.0f", processes);
    if (!group_make(&cgroups->memory, "memory", now_ns, error) ||
        !group_make(&cgroups->pids, "pids", now_ns, error) ||
        !write_file(memory->folder, memory->is_v2 ? "memory.max" : "memory.limit_in_bytes", bytes,
                    error) ||
        !write_file(cgroups->pids.folder, "pids.max", count, error)) {
        sandbox_cgroups_free(cgroups);
        return NULL;
    }
    /* A kernel without swap has neither file. */
    write_file(memory->folder, "memory.swap.max", "0", NULL);
    write_file(memory->folder, "memory.memsw.limit_in_bytes", bytes, NULL);
    return cgroups;
}

static void group_remove(Cgroup *group)
{
    if (group->procs_fd >= 0)
        close(group->procs_fd);
    for (int i = 0; group->folder && i < REMOVAL_TRIES && rmdir(group->folder) && errno == EBUSY;
         i++)
        g_usleep(5000);
    g_free(group->folder);
}

void sandbox_cgroups_free(SandboxCgroups *cgroups)
{
    group_remove(&cgroups->memory);
    group_remove(&cgroups->pids);
    g_free(cgroups);
}

gboolean sandbox_cgroups_enter(const SandboxCgroups *cgroups)
{
    return write(cgroups->memory.procs_fd, "0", 1) == 1 &&
           write(cgroups->pids.procs_fd, "0", 1) == 1;
}

gboolean sandbox_cgroups_ran_out_of_memory(const SandboxCgroups *cgroups)
{
    const char *name = cgroups->memory.is_v2 ? "memory.events" : "memory.oom_control";
    g_autofree char *path = g_build_filename(cgroups->memory.folder, name, NULL), *text = NULL;
    const char *line =
        g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, OOM_COUNT) : NULL;
    return line && line[strlen(OOM_COUNT)] != '0';
}
