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
    guint limit_level; /* how far above the job's own group that limit is */
    char *allocation;  /* what the runs that share those CPUs have in common */
    CgroupUsage own;
    GArray *containers;
};

typedef struct {
    const char *pattern; /* for one component of the path */
    const char *kind;
} CgroupPattern;

/* Slurm's and LSF's jobs, Flux's and OAR's units, and containers. */
static const CgroupPattern OWNERS[] = {
    {"job_*", "scheduler"},
    {"job.*", "scheduler"},
    {"shell-*-*.service", "scheduler"},
    {"oar-u*-j*.slice", "scheduler"},
    {"docker-*.scope", "container"},
    {"libpod-*", "container"},
    {"crio-*", "container"},
    {"cri-containerd-*", "container"},
};

/* PBS, Torque, Grid Engine, OAR and HTCondor give each job a group directly below one of these. */
static const char *const JOB_PARENTS[] = {"*/pbs*/jobid", "*/pbs*/jobs", "/torque",   "/UGE",
                                          "/sge",         "/oar",        "*/htcondor"};

static gboolean holds_jobs(const char *path, size_t length)
{
    g_autofree char *parent = g_strndup(path, length);
    for (size_t i = 0; i < G_N_ELEMENTS(JOB_PARENTS); i++) {
        if (g_pattern_match_simple(JOB_PARENTS[i], parent))
            return TRUE;
    }
    return FALSE;
}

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
    size_t parent_length = 0;
    for (guint i = 1; parts[0] && parts[i]; parent_length += 1 + strlen(parts[i]), i++) {
        const char *step =
            parts[i + 1] && g_str_has_prefix(parts[i + 1], "step_") ? parts[i + 1] : NULL;
        /* Newer Slurm names a job's group with an opaque id; a step_ child identifies it. */
        if (!(*kind = step || holds_jobs(path, parent_length) ? "scheduler" : owner_of(parts[i])))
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

/* The folders of the groups whose limits apply to the job, from the innermost. That is a known
 * scheduler's or container's group if there is one, and else our own. */
static GPtrArray *limiting_folders(Cgroups *cgroups, const char *controller)
{
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    gboolean is_v2 = FALSE;
    const char *kind = NULL, *own = membership(cgroups, controller, &is_v2);
    g_autofree char *path = own ? job_path(cgroups, own, &kind) : NULL;
    if (path)
        cgroups->kind = kind;
    else
        path = g_strdup(own);
    for (char *folder; path && (folder = mounted_at(cgroups, controller, is_v2, path));) {
        g_ptr_array_add(folders, folder);
        g_autofree char *child = path;
        path = strlen(child) > 1 ? g_path_get_dirname(child) : NULL;
    }
    return folders;
}

static void limit_to(Cgroups *cgroups, guint level, double cpus, const char *allocation)
{
    if (cpus > 0 && cpus < cgroups->cpus) {
        cgroups->cpus = cpus;
        cgroups->limit_level = level;
        g_free(cgroups->allocation);
        cgroups->allocation = g_strdup(allocation);
    }
}

/* A cpuset lies within its parent's, so the nearest group that has one decides. */
static void limit_to_cpuset(Cgroups *cgroups)
{
    static const char *const files[] = {"cpuset.cpus.effective", "cpuset.cpus"};
    g_autoptr(GPtrArray) folders = limiting_folders(cgroups, "cpuset");
    for (guint level = 0; level < folders->len; level++) {
        const char *folder = folders->pdata[level];
        for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
            g_autofree char *list = sysroot_read(cgroups->root, "%s/%s", folder, files[i]);
            g_autoptr(GArray) cpus = list ? cpulist_expand(list) : NULL;
            if (cpus && cpus->len > 0) {
                limit_to(cgroups, level, cpus->len, list);
                return;
            }
        }
    }
}

/* A group's own quota in CPUs, or 0. */
static double read_quota(Cgroups *cgroups, const char *folder)
{
    g_autofree char *both = sysroot_read(cgroups->root, "%s/cpu.max", folder);
    char *rest = NULL;
    double quota = both ? g_ascii_strtod(both, &rest)
                        : (double)sysroot_read_number(cgroups->root, "%s/cpu.cfs_quota_us", folder);
    if (quota <= 0)
        return 0;
    double period =
        both ? g_ascii_strtod(rest, NULL)
             : (double)sysroot_read_number(cgroups->root, "%s/cpu.cfs_period_us", folder);
    return period > 0 ? quota / period : 0;
}

/* The quota of every group above the job's applies too. */
static void limit_to_quotas(Cgroups *cgroups)
{
    g_autoptr(GPtrArray) folders = limiting_folders(cgroups, "cpu");
    for (guint i = 0; i < folders->len; i++)
        limit_to(cgroups, i, read_quota(cgroups, folders->pdata[i]), folders->pdata[i]);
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

    cgroups->own.folder = job_folder(cgroups, "cpuacct");
    cgroups->cpus = G_MAXDOUBLE;
    limit_to_cpuset(cgroups);
    limit_to_quotas(cgroups);
    if (!cgroups->kind && cgroups->real_root)
        machine_cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
    if (cgroups->cpus >= machine_cpus) {
        cgroups->cpus = 0;
        g_clear_pointer(&cgroups->allocation, g_free);
    }

    /* The root of a hierarchy is the whole machine, unless it has limits. Any other group of
     * unknown origin may hold more than the job, so only its limits count. */
    if (!cgroups->kind && cgroups->own.folder && cgroups->cpus > 0)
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
    g_free(cgroups->allocation);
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

gboolean cgroups_limit_is_the_jobs(const Cgroups *cgroups)
{
    return cgroups->kind && cgroups->limit_level == 0;
}

const char *cgroups_allocation(const Cgroups *cgroups)
{
    return cgroups->allocation;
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
