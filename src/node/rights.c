#include "node/rights.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/hostlist.h"
#include "base/users.h"
#include "meter/usage/cgroup.h"

#define CPUS "/sys/devices/system/cpu"

gboolean rights_is_administrator(uid_t uid)
{
    return uid == 0 || uid == geteuid();
}

void rights_clear(ClientRights *rights)
{
    g_clear_pointer(&rights->cpus, g_array_unref);
}

gboolean rights_has_cpu(const ClientRights *rights, int cpu)
{
    for (guint i = 0; rights->cpus && i < rights->cpus->len; i++) {
        if (g_array_index(rights->cpus, int, i) == cpu)
            return TRUE;
    }
    return !rights->cpus;
}

static gboolean has_all(const ClientRights *rights, const char *list)
{
    g_autoptr(GArray) cpus = cpulist_expand(list);
    for (guint i = 0; cpus && i < cpus->len; i++) {
        if (!rights_has_cpu(rights, g_array_index(cpus, int, i)))
            return FALSE;
    }
    return cpus != NULL;
}

gboolean rights_covers(const ClientRights *rights, Sysroot *root, const GArray *cpus)
{
    for (guint i = 0; rights->cpus && i < cpus->len; i++) {
        int cpu = g_array_index(cpus, int, i);
        g_autofree char *siblings =
            sysroot_read(root, CPUS "/cpu%d/topology/thread_siblings_list", cpu);
        if (!rights_has_cpu(rights, cpu) || (siblings && !has_all(rights, siblings)))
            return FALSE;
    }
    return TRUE;
}

static ClientRights rights_of_cpus(Sysroot *root, GArray *cpus)
{
    ClientRights rights = {.cpus = cpus};
    g_autofree char *online = sysroot_read(root, CPUS "/online");
    if (online && has_all(&rights, online))
        rights_clear(&rights);
    return rights;
}

/* The process that connected may have exited, and another user's may have its pid. */
static gboolean is_still_peer(const struct ucred *peer)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", peer->pid);
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == peer->uid;
}

ClientRights rights_of_peer(const DaemonConfig *rules, Sysroot *root, const struct ucred *peer)
{
    if (rights_is_administrator(peer->uid))
        return (ClientRights){.is_administrator = TRUE};
    if (users_list_has(rules->machine_users, peer->uid))
        return (ClientRights){0};
    if (!users_list_has(rules->job_users, peer->uid))
        return (ClientRights){.refusal = RIGHTS_NOT_LISTED};

    g_autoptr(GArray) cpus = cgroups_scheduled_cpus(root, peer->pid);
    if (!cpus || !is_still_peer(peer))
        return (ClientRights){
            .refusal =
                "here that is allowed only within a scheduler's job that has its own cpuset"};
    return rights_of_cpus(root, g_steal_pointer(&cpus));
}
