#include "cluster/naps.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/hostlist.h"
#include "cluster/power.h"
#include "cluster/slurm.h"

/* A node's weight in Slurm follows its temperature in steps of so many degrees. */
#define WEIGHT_STEP_C 2
#define MAX_BACKLOG 50

#define NAPS_HELD_REASON "joulery: kept asleep by"

const char *const PRESENCE_NAMES[N_PRESENCES] = {"unlisted", "idle",   "busy", "suspending",
                                                 "asleep",   "waking", "down"};

static void note(Cluster *cluster, char *const *names, const char *action, const char *who)
{
    worker_push(cluster->clerk, books_note,
                json_pack("{so sf ss so}", "nodes", json_texts(names), "time_s", unix_s(), "action",
                          action, "who", json_text(who)),
                NULL, NULL);
}

static json_t *state_words(char *const *names, const char *state)
{
    g_autofree char *list = hostlist_compress(names);
    return json_pack("[s+ s+]", "nodename=", list, "state=", state);
}

/* Notes what is about to be asked of Slurm, so that it is not taken for Slurm's own doing. */
static json_t *expect(Cluster *cluster, char *const *names, gboolean is_suspend, const char *who)
{
    for (char *const *name = names; *name; name++) {
        Member *member = cluster_member(cluster, *name);
        member->presence = is_suspend ? PRESENCE_FALLING : PRESENCE_WAKING;
        member->commanded_s = member->changed_s = steady_s();
    }
    note(cluster, names, is_suspend ? "suspend" : "resume", who);
    return state_words(names, is_suspend ? "power_down" : "power_up");
}

static void retry_wake(Cluster *cluster, Member *member)
{
    char *names[] = {member->name, NULL};
    if (member->failed_wakes > cluster->charter->wake_retries)
        return;
    member->is_booting = FALSE;
    note(cluster, names, "failed to wake", "slurm");
    if (++member->failed_wakes > cluster->charter->wake_retries) {
        note(cluster, names, "given up", "joulery");
        cluster_log("%s failed to wake %d times, and stays down until 'joulery power resume %s'",
                    member->name, member->failed_wakes, member->name);
        return;
    }
    cluster_update(cluster, state_words(names, "resume"), NULL, NULL);
    cluster_update(cluster, expect(cluster, names, FALSE, "joulery"), NULL, NULL);
}

static gboolean is_awake(Presence presence)
{
    return presence == PRESENCE_IDLE || presence == PRESENCE_BUSY;
}

void naps_observe(Cluster *cluster, Member *member, Presence presence, const char *reason)
{
    char *names[] = {member->name, NULL};
    Presence before = member->presence;
    member->presence = presence;
    member->is_held = strstr(reason, NAPS_HELD_REASON) != NULL;
    if (presence != PRESENCE_IDLE || before != PRESENCE_IDLE || member_has_jobs(member))
        member->idle_since_s = steady_s();
    if (member->is_drained && strstr(reason, "ResumeTimeout")) {
        retry_wake(cluster, member);
        return;
    }
    if (presence == before)
        return;
    cluster->division.is_wanted = TRUE;
    member->is_booting &= presence == PRESENCE_WAKING || presence == PRESENCE_BUSY;
    if (presence == PRESENCE_WAKING && before != PRESENCE_ASLEEP && before != PRESENCE_FALLING)
        member->is_booting = member_is_silent(cluster, member) || before != PRESENCE_UNLISTED;
    if (before == PRESENCE_UNLISTED)
        return;

    gboolean was_asleep = before == PRESENCE_ASLEEP || before == PRESENCE_FALLING;
    gboolean is_asleep = presence == PRESENCE_ASLEEP || presence == PRESENCE_FALLING;
    if (is_asleep != was_asleep && presence != PRESENCE_DOWN) {
        member->changed_s = steady_s();
        note(cluster, names, is_asleep ? "suspend" : "resume", "slurm");
    }
    if (presence == PRESENCE_ASLEEP)
        note(cluster, names, "asleep", "slurm");
    if (is_awake(presence) && (was_asleep || before == PRESENCE_WAKING)) {
        member->failed_wakes = 0;
        member->changed_s = steady_s();
        note(cluster, names, "awake", "slurm");
    }
}

static NodeGroup group_of(const Cluster *cluster, const Member *member)
{
    static const NodeState states[N_PRESENCES] = {[PRESENCE_IDLE] = NODE_IDLE,
                                                  [PRESENCE_FALLING] = NODE_ASLEEP,
                                                  [PRESENCE_ASLEEP] = NODE_ASLEEP,
                                                  [PRESENCE_WAKING] = NODE_WAKING};
    gboolean is_taken = member->is_drained || member_has_jobs(member);
    return (NodeGroup){1,
                       is_taken ? NODE_UNAVAILABLE : states[member->presence],
                       member->idle_since_s,
                       member->changed_s,
                       member->temperature_c,
                       member->presence == PRESENCE_FALLING ||
                           g_hash_table_contains(cluster->charter->sleepless, member->name)};
}

/* Slurm gives jobs the nodes of the lowest weight, among those that are awake. */
static void weigh_by_temperature(Cluster *cluster)
{
    FOR_EACH_MEMBER (cluster, member) {
        if (member->presence != PRESENCE_IDLE || worker_backlog(cluster->slurm) > MAX_BACKLOG ||
            !(fabs(member->temperature_c - member->weight) >= WEIGHT_STEP_C))
            continue;
        member->weight = MAX(1, round(member->temperature_c));
        cluster_update(cluster,
                       json_pack("[s+ o]", "nodename=", member->name,
                                 json_sprintf("weight=%.0f", member->weight)),
                       NULL, NULL);
    }
}

/* Slurm itself wakes the nodes that a job lacks, so the policy is asked for none. */
void naps_step(Cluster *cluster)
{
    SleepPolicy policy = cluster->charter->sleep;
    FOR_EACH_MEMBER (cluster, member) {
        gboolean is_unannounced =
            member->presence == PRESENCE_WAKING && !cluster->charter->resume_program;
        member->is_booting |= is_unannounced && member_is_silent(cluster, member);
        if (member->is_booting)
            leases_note_boot(&cluster->leases, &member->lessee, TRUE, steady_s());
    }
    if (steady_s() - cluster->polled_s > cluster->leases.lease_s)
        return;
    if (policy.prefers_cool)
        weigh_by_temperature(cluster);
    if (isinf(policy.idle_s))
        return;
    cluster_set_trouble(&cluster->sleep_trouble, power_find_boot_shortfall(cluster));
    if (cluster->sleep_trouble)
        policy.idle_s = INFINITY;

    guint n = 0;
    g_autofree NodeGroup *groups = g_new(NodeGroup, cluster->leases.lessees->len + 1);
    FOR_EACH_MEMBER (cluster, member)
        groups[n++] = group_of(cluster, member);
    sleep_plan(&policy, steady_s(), sleep_week_s(unix_s(), utc_offset_s()), 0, groups, n);
    for (int is_suspend = 0; is_suspend < 2; is_suspend++) {
        g_autofree char **names = g_new0(char *, n + 1);
        for (guint i = 0, n_names = 0; i < n; i++) {
            if (is_suspend ? groups[i].to_suspend : groups[i].to_wake)
                names[n_names++] = ((Member *)cluster->leases.lessees->pdata[i])->name;
        }
        if (names[0])
            cluster_update(cluster, expect(cluster, names, is_suspend, "joulery"), NULL, NULL);
    }
}

static GStrv named_nodes(const Cluster *cluster, const json_t *request, GError **error)
{
    g_auto(GStrv) names = hostlist_expand(json_get_string(request, "nodes", ""), error);
    for (char **name = names; name && *name; name++) {
        const Member *member = g_hash_table_lookup(cluster->members, *name);
        if (!member || member->presence == PRESENCE_UNLISTED) {
            error_input(error, "Slurm has no node '%s' (see 'joulery power status')", *name);
            return NULL;
        }
    }
    return names && (*names || error_input(error, "name some nodes")) ? g_steal_pointer(&names)
                                                                      : NULL;
}

json_t *naps_command(Cluster *cluster, const json_t *request, const char *who, GError **error)
{
    gboolean is_suspend = strcmp(json_get_string(request, "action", ""), "suspend") == 0;
    g_auto(GStrv) names = named_nodes(cluster, request, error);
    if (!names)
        return NULL;
    g_autofree char **changed = g_new0(char *, g_strv_length(names) + 1);
    g_autofree char **closed = g_new0(char *, g_strv_length(names) + 1);
    for (guint i = 0, n_changed = 0, n_closed = 0; names[i]; i++) {
        Member *member = cluster_member(cluster, names[i]);
        gboolean is_asleep =
            member->presence == PRESENCE_ASLEEP || member->presence == PRESENCE_FALLING;
        if (is_suspend && member_has_jobs(member)) {
            error_failed(error, "%s is running a job; wait for that, or drain the node first",
                         names[i]);
            return NULL;
        }
        if (!is_suspend && (member->is_held || member->failed_wakes > 0) && member->is_drained)
            closed[n_closed++] = names[i];
        if (is_suspend != is_asleep)
            changed[n_changed++] = names[i];
    }

    json_t *commands = json_array();
    if (is_suspend && json_is_true(json_object_get(request, "hold"))) {
        json_t *words = state_words(names, "drain");
        json_array_append_new(words, json_sprintf("reason=" NAPS_HELD_REASON " %s", who));
        json_array_append_new(commands, words);
    }
    for (char **name = closed; *name; name++)
        cluster_member(cluster, *name)->failed_wakes = 0;
    if (closed[0])
        json_array_append_new(commands, state_words(closed, "resume"));
    if (changed[0])
        json_array_append_new(commands, expect(cluster, changed, is_suspend, who));
    return commands;
}

json_t *naps_clear_for_boot(Cluster *cluster, const json_t *request, GError **error)
{
    g_auto(GStrv) names = named_nodes(cluster, request, error);
    if (!names)
        return NULL;
    json_t *cleared = json_array();
    for (char **name = names; *name; name++) {
        Member *member = cluster_member(cluster, *name);
        member->boot_asked_s = steady_s();
        member->is_booting |=
            leases_note_boot(&cluster->leases, &member->lessee, FALSE, steady_s());
        if (member->is_booting) {
            member->boot_asked_s = -INFINITY;
            json_array_append_new(cleared, json_string(*name));
        }
    }
    cluster->division.is_wanted = TRUE;
    return json_pack("{so}", "nodes", cleared);
}
