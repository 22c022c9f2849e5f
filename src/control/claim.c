#include "control/claim.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/hostlist.h"
#include "base/users.h"
#include "job/cgroup.h"

#define CPUS "/sys/devices/system/cpu"

gboolean claim_is_administrator(uid_t uid)
{
    return uid == 0 || uid == geteuid();
}

void claim_clear(Claim *claim)
{
    g_clear_pointer(&claim->cpus, g_array_unref);
}

gboolean claim_has_cpu(const Claim *claim, int cpu)
{
    for (guint i = 0; claim->cpus && i < claim->cpus->len; i++) {
        if (g_array_index(claim->cpus, int, i) == cpu)
            return TRUE;
    }
    return !claim->cpus;
}

static gboolean has_all(const Claim *claim, const char *list)
{
    g_autoptr(GArray) cpus = cpulist_expand(list);
    for (guint i = 0; cpus && i < cpus->len; i++) {
        if (!claim_has_cpu(claim, g_array_index(cpus, int, i)))
            return FALSE;
    }
    return cpus != NULL;
}

gboolean claim_covers(const Claim *claim, Sysroot *root, const GArray *cpus)
{
    for (guint i = 0; claim->cpus && i < cpus->len; i++) {
        int cpu = g_array_index(cpus, int, i);
        g_autofree char *siblings =
            sysroot_read(root, CPUS "/cpu%d/topology/thread_siblings_list", cpu);
        if (!claim_has_cpu(claim, cpu) || (siblings && !has_all(claim, siblings)))
            return FALSE;
    }
    return TRUE;
}

static Claim claim_of_cpus(Sysroot *root, GArray *cpus)
{
    Claim claim = {.cpus = cpus};
    g_autofree char *online = sysroot_read(root, CPUS "/online");
    if (online && has_all(&claim, online))
        claim_clear(&claim);
    return claim;
}

/* The process that connected may have ended, and its number gone to someone else's. */
static gboolean is_still_peer(const struct ucred *peer)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", peer->pid);
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == peer->uid;
}

Claim claim_of_peer(const Rules *rules, Sysroot *root, const struct ucred *peer)
{
    if (claim_is_administrator(peer->uid))
        return (Claim){.is_administrator = TRUE};
    if (users_list_has(rules->machine_users, peer->uid))
        return (Claim){0};
    if (!users_list_has(rules->job_users, peer->uid))
        return (Claim){.refusal = CLAIM_NOT_LISTED};

    g_autoptr(GArray) cpus = cgroups_scheduled_cpus(root, peer->pid);
    if (!cpus || !is_still_peer(peer))
        return (Claim){
            .refusal =
                "here that is allowed only within a scheduler's job that has its own cpuset"};
    return claim_of_cpus(root, g_steal_pointer(&cpus));
}
