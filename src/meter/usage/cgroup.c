#include "meter/usage/cgroup.h"

#include <string.h>
#include <unistd.h>

#include "base/hostlist.h"
#include "meter/usage/descendants.h"

#define CONTAINER_ID_DIGITS 64

typedef struct {
    char *folder;
    double first_s, latest_s;
} CgroupUsage;

struct Cgroups {
    Sysroot *root;
    Sysroot *real_root; /* used where the given root describes hardware only */
    GStrv memberships, mounts;
    gboolean step_only;
    const char *kind;
    double cpus;
    CgroupUsage own;
    GArray *containers;
};

typedef struct {
    const char *pattern; /* for one component of the path */
    const char *kind;
} CgroupPattern;

static const CgroupPattern OWNERS[] = {
    {"job_*", "scheduler"},    {"job.*", "scheduler"},  {"docker-*.scope", "container"},
    {"libpod-*", "container"}, {"crio-*", "container"}, {"cri-containerd-*", "container"},
};

static const char *owner_of(const char *component)
{
    for (size_t i = 0; i < G_N_ELEMENTS(OWNERS); i++) {
        if (g_pattern_match_simple(OWNERS[i].pattern, component))
            return OWNERS[i].kind;
    }
    return strspn(component, "0123456789abcdef") == CONTAINER_ID_DIGITS ? "container" : NULL;
}

/* The part of a path that is the job's, or NULL. */
static char *job_path(const Cgroups *cgroups, const char *path, const char **kind)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    for (guint i = 1; parts[0] && parts[i]; i++) {
        const char *step =
            parts[i + 1] && g_str_has_prefix(parts[i + 1], "step_") ? parts[i + 1] : NULL;
        /* Newer Slurm names a job's group with an opaque id; a step_ child identifies it. */
        if (!(*kind = step ? "scheduler" : owner_of(parts[i])))
            continue;
        if (step && cgroups->step_only && g_ascii_isdigit(step[strlen("step_")]))
            i++;
        g_autofree char *rest = g_steal_pointer(&parts[i + 1]);
        char *joined = g_strjoinv("/", parts);
        parts[i + 1] = g_steal_pointer(&rest);
        return joined;
    }
    return NULL;
}

static gboolean list_has(const char *list, const char *item)
{
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    return g_strv_contains((const char *const *)items, item);
}

/* This process's path in a controller's hierarchy. Lines are "ID:controllers:path". */
static const char *membership(const Cgroups *cgroups, const char *controller, gboolean *is_v2)
{
    const char *unified = NULL;
    for (char **line = cgroups->memberships; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3)
            continue;
        const char *path = *line + strlen(*line) - strlen(fields[2]);
        *is_v2 = !*fields[1];
        if (*is_v2)
            unified = path;
        else if (list_has(fields[1], controller))
            return path;
    }
    *is_v2 = TRUE;
    return unified;
}

/* Where a path of a hierarchy is mounted. A container may see only its own subtree. */
static char *mounted_at(Cgroups *cgroups, const char *controller, gboolean is_v2, const char *path)
{
    if (!cgroups->mounts) {
        g_autofree char *text = sysroot_read(cgroups->root, "/proc/self/mountinfo");
        cgroups->mounts = g_strsplit(text ? text : "", "\n", -1);
    }
    for (char **line = cgroups->mounts; *line; line++) {
        if (!strstr(*line, is_v2 ? " - cgroup2 " : " - cgroup ") ||
            (!is_v2 && !list_has(strrchr(*line, ' ') + 1, controller)))
            continue;
        g_auto(GStrv) fields = g_strsplit(*line, " ", 6);
        if (g_strv_length(fields) < 6)
            continue;
        const char *top = strcmp(fields[3], "/") == 0 ? "" : fields[3];
        g_autofree char *mount_point = g_strcompress(fields[4]);
        if (g_str_has_prefix(path, top))
            return g_build_filename(mount_point, path + strlen(top), NULL);
    }
    return NULL;
}

/* The job's folder for a controller. A container with a namespace of its own is at its root. */
static char *job_folder(Cgroups *cgroups, const char *controller)
{
    gboolean is_v2 = FALSE;
    const char *kind = NULL, *path = membership(cgroups, controller, &is_v2);
    g_autofree char *own = path ? job_path(cgroups, path, &kind) : NULL;
    if (own)
        cgroups->kind = kind;
    else if (g_strcmp0(path, "/") != 0)
        return NULL;
    return mounted_at(cgroups, controller, is_v2, own ? own : "/");
}

static double count_cpuset(Cgroups *cgroups)
{
    static const char *const files[] = {"cpuset.cpus.effective", "cpuset.cpus"};
    g_autofree char *folder = job_folder(cgroups, "cpuset");
    for (size_t i = 0; folder && i < G_N_ELEMENTS(files); i++) {
        g_autofree char *list = sysroot_read(cgroups->root, "%s/%s", folder, files[i]);
        g_autoptr(GArray) cpus = list ? cpulist_expand(list) : NULL;
        if (cpus && cpus->len > 0)
            return cpus->len;
    }
    return G_MAXDOUBLE;
}

static double count_quota(Cgroups *cgroups)
{
    g_autofree char *folder = job_folder(cgroups, "cpu");
    if (!folder)
        return G_MAXDOUBLE;
    g_autofree char *both = sysroot_read(cgroups->root, "%s/cpu.max", folder);
    char *rest = NULL;
    double quota = both ? g_ascii_strtod(both, &rest)
                        : (double)sysroot_read_number(cgroups->root, "%s/cpu.cfs_quota_us", folder);
    if (quota <= 0)
        return G_MAXDOUBLE;
    double period =
        both ? g_ascii_strtod(rest, NULL)
             : (double)sysroot_read_number(cgroups->root, "%s/cpu.cfs_period_us", folder);
    return period > 0 ? quota / period : G_MAXDOUBLE;
}

/* A group that has gone keeps its last figure. */
static double group_cpu_s(Cgroups *cgroups, CgroupUsage *group)
{
    int64_t usage_ns = sysroot_read_number(cgroups->root, "%s/cpuacct.usage", group->folder);
    g_autofree char *status =
        usage_ns < 0 ? sysroot_read(cgroups->root, "%s/cpu.stat", group->folder) : NULL;
    const char *line = status ? strstr(status, "usage_usec ") : NULL;
    double usage_s =
        line ? g_ascii_strtod(line + strlen("usage_usec "), NULL) / 1e6 : (double)usage_ns / 1e9;
    group->latest_s = MAX(group->latest_s, usage_s);
    return group->latest_s - group->first_s;
}

static void group_clear(gpointer group)
{
    g_free(((CgroupUsage *)group)->folder);
}

Cgroups *cgroups_open(Sysroot *root, int machine_cpus, gboolean step_only)
{
    Cgroups *cgroups = g_new0(Cgroups, 1);
    g_autofree char *text = sysroot_read(root, "/proc/self/cgroup");
    if (!text || !sysroot_has_own_proc(root)) {
        root = cgroups->real_root = sysroot_new("", NULL);
        text = text ? text : sysroot_read(root, "/proc/self/cgroup");
    }
    cgroups->root = root;
    cgroups->step_only = step_only;
    cgroups->memberships = g_strsplit(text ? text : "", "\n", -1);
    cgroups->containers = g_array_new(FALSE, FALSE, sizeof(CgroupUsage));
    g_array_set_clear_func(cgroups->containers, group_clear);

    double in_cpuset = count_cpuset(cgroups), by_quota = count_quota(cgroups);
    if (!cgroups->kind && cgroups->real_root)
        machine_cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
    cgroups->cpus = MIN(in_cpuset, by_quota) < machine_cpus ? MIN(in_cpuset, by_quota) : 0;
    cgroups->own.folder = job_folder(cgroups, "cpuacct");

    /* The root of a hierarchy is the whole machine, unless it has limits. */
    if (!cgroups->kind && cgroups->cpus > 0)
        cgroups->kind = "container";
    if (!cgroups->kind)
        g_clear_pointer(&cgroups->own.folder, g_free);
    cgroups->own.first_s = cgroups_cpu_s(cgroups);
    return cgroups;
}

void cgroups_close(Cgroups *cgroups)
{
    g_clear_pointer(&cgroups->real_root, sysroot_free);
    g_strfreev(cgroups->memberships);
    g_strfreev(cgroups->mounts);
    g_array_unref(cgroups->containers);
    g_free(cgroups->own.folder);
    g_free(cgroups);
}

const char *cgroups_kind(const Cgroups *cgroups)
{
    return cgroups->kind;
}

double cgroups_cpus(const Cgroups *cgroups)
{
    return cgroups->cpus;
}

double cgroups_cpu_s(Cgroups *cgroups)
{
    return cgroups->own.folder ? group_cpu_s(cgroups, &cgroups->own) : 0;
}

static gboolean is_new_container(Cgroups *cgroups, const char *folder, double since_s)
{
    for (guint i = 0; i < cgroups->containers->len; i++) {
        if (strcmp(g_array_index(cgroups->containers, CgroupUsage, i).folder, folder) == 0)
            return FALSE;
    }
    ProcessStatus status;
    int64_t pid = sysroot_read_number(cgroups->root, "%s/cgroup.procs", folder);
    return pid > 0 && process_status((pid_t)pid, &status) && status.started_s >= since_s;
}

double cgroups_containers_cpu_s(Cgroups *cgroups, guint n_clients, double since_s)
{
    static const char *const parents[] = {"/system.slice", "/docker"};
    GArray *containers = cgroups->containers;
    for (size_t i = 0; i < G_N_ELEMENTS(parents) && containers->len < n_clients; i++) {
        gboolean is_v2 = FALSE;
        membership(cgroups, "cpuacct", &is_v2);
        g_autofree char *parent = mounted_at(cgroups, "cpuacct", is_v2, parents[i]);
        g_auto(GStrv) names = parent ? sysroot_list(cgroups->root, "%s", parent) : NULL;
        for (char **name = names; name && *name && containers->len < n_clients; name++) {
            g_autofree char *folder = g_build_filename(parent, *name, NULL);
            if (g_strcmp0(owner_of(*name), "container") == 0 &&
                is_new_container(cgroups, folder, since_s))
                g_array_append_val(containers, ((CgroupUsage){g_steal_pointer(&folder)}));
        }
    }
    double cpu_s = 0;
    for (guint i = 0; i < containers->len; i++)
        cpu_s += group_cpu_s(cgroups, &g_array_index(containers, CgroupUsage, i));
    return cpu_s;
}

/* Groups under user.slice are ignored, since users can give those any name. The effective cpuset is
 * ignored too: without a configured one, a job may run on every CPU and have none to itself. */
GArray *cgroups_scheduled_cpus(Sysroot *root, pid_t pid)
{
    g_autofree char *text = sysroot_read(root, "/proc/%d/cgroup", pid);
    g_auto(GStrv) memberships = g_strsplit(text ? text : "", "\n", -1);
    Cgroups cgroups = {.root = root, .memberships = memberships};
    g_autofree char *folder = job_folder(&cgroups, "cpuset");
    g_strfreev(cgroups.mounts);
    if (!folder || g_strcmp0(cgroups.kind, "scheduler") != 0 || strstr(folder, "/user.slice/"))
        return NULL;
    g_autofree char *list = sysroot_read(root, "%s/cpuset.cpus", folder);
    return list && *list ? cpulist_expand(list) : NULL;
}

char *cgroups_own_folder(const char *controller, gboolean *is_v2)
{
    g_autoptr(Sysroot) root = sysroot_new("", NULL);
    g_autofree char *text = root ? sysroot_read(root, "/proc/self/cgroup") : NULL;
    g_auto(GStrv) memberships = g_strsplit(text ? text : "", "\n", -1);
    Cgroups cgroups = {.root = root, .memberships = memberships};
    const char *path = membership(&cgroups, controller, is_v2);
    char *folder = path ? mounted_at(&cgroups, controller, *is_v2, path) : NULL;
    g_strfreev(cgroups.mounts);
    return folder;
}
