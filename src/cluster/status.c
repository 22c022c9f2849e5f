#include "cluster/status.h"

#include <math.h>
#include <string.h>

#include "cluster/gate.h"
#include "cluster/naps.h"
#include "cluster/power.h"

static const char *state_of(const Cluster *cluster, const Member *member)
{
    if (member->failed_wakes > cluster->charter->wake_retries)
        return "failed to wake";
    if (member->presence > PRESENCE_BUSY)
        return PRESENCE_NAMES[member->presence];
    return member_is_silent(cluster, member) ? "silent" : member_has_jobs(member) ? "busy" : "idle";
}

static json_t *describe_pool(const Cluster *cluster, int pool)
{
    double power_w = 0, floor_w = 0, peak_w = 0, advised_w = 0;
    int n_nodes = 0, n_silent = 0;
    FOR_EACH_MEMBER (cluster, member) {
        if ((pool > 0 && member->lessee.rack != pool) || member->lessee.peak_w == 0)
            continue;
        gboolean is_off = member_is_off(cluster, member),
                 is_silent = member_is_silent(cluster, member);
        power_w += is_off ? cluster->charter->sleep_w : is_silent ? 0 : member->power_w;
        floor_w += member->lessee.floor_w;
        peak_w += member->lessee.peak_w;
        advised_w += member->advised_w;
        n_nodes++;
        n_silent += is_silent && !is_off;
    }
    const Rack *rack = &g_array_index(cluster->charter->racks, Rack, pool);
    return json_pack(
        "{ss* so? sf sf sf sf sf so* si si}", "name", pool ? rack->name : NULL, "budget_w",
        json_real(pool ? rack->limit_w : power_budget_w(cluster)), "granted_w",
        round(cluster->leases.pools[pool].charged_w * 1e3) / 1e3, "power_w", power_w, "fallback_w",
        round(cluster->leases.pools[pool].fallbacks_w * 1e3) / 1e3, "floor_w", floor_w, "peak_w",
        peak_w, "advised_w", cluster->charter->is_advisory ? json_real(advised_w) : NULL, "nodes",
        n_nodes, "silent_nodes", n_silent);
}

json_t *status_budget(Cluster *cluster)
{
    leases_sweep(&cluster->leases, steady_s());
    json_t *document = describe_pool(cluster, 0), *racks = json_array();
    for (int pool = 1; pool < cluster->leases.n_pools; pool++)
        json_array_append_new(racks, describe_pool(cluster, pool));
    int n_waiting = 0;
    FOR_EACH_JOB (cluster, job)
        n_waiting += gate_holds(job);
    g_autoptr(json_t) rest = json_pack(
        "{ss sb sb sf si sf so so* so*}", "setting",
        cluster->budget_text ? cluster->budget_text : cluster->charter->budget, "binds",
        cluster->binds, "advisory", cluster->charter->is_advisory, "grace_s",
        power_grace_s(cluster), "waiting_jobs", n_waiting, "decision_s", cluster->decision.took_s,
        "racks", racks, "trouble", json_text(cluster->budget_trouble), "slurm_trouble",
        json_text(cluster->slurm_trouble));
    json_object_update(document, rest);
    return document;
}

static int by_name(gconstpointer a, gconstpointer b)
{
    return strverscmp((*(Member *const *)a)->name, (*(Member *const *)b)->name);
}

json_t *status_nodes(const Cluster *cluster)
{
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    FOR_EACH_MEMBER (cluster, member) {
        if (member->presence != PRESENCE_UNLISTED || member->is_known)
            g_ptr_array_add(members, member);
    }
    g_ptr_array_sort(members, by_name);
    json_t *nodes = json_array();
    for (guint i = 0; i < members->len; i++) {
        const Member *member = members->pdata[i];
        gboolean is_heard = !member_is_silent(cluster, member);
        json_array_append_new(
            nodes, json_pack("{ss ss sb so* so* sf so* sf sf so* so*}", "node", member->name,
                             "state", state_of(cluster, member), "has_reported", member->is_known,
                             "power_w", is_heard ? json_real(member->power_w) : NULL, "cap_w",
                             is_heard ? json_real(member->cap_w) : NULL, "charged_w",
                             member->lessee.charge_w, "fallback_w",
                             json_real(member->lessee.may_hold.fallback_w), "floor_w",
                             member->lessee.floor_w, "peak_w", member->lessee.peak_w,
                             "temperature_c", json_real(member->temperature_c), "idle_s",
                             member->presence == PRESENCE_IDLE
                                 ? json_real(steady_s() - member->idle_since_s)
                                 : NULL));
    }
    return json_pack("{so}", "nodes", nodes);
}

char *status_metrics(gpointer data)
{
    static const struct {
        const char *key, *name, *help;
        gboolean is_by_rack;
    } gauges[] = {
        {"budget_w", "budget_watts", "The budget at present.", TRUE},
        {"granted_w", "granted_watts", "The most that the nodes may be holding.", TRUE},
        {"power_w", "power_watts", "What the nodes that report are drawing.", TRUE},
        {"fallback_w", "fallback_watts", "The sum of the nodes' fallback caps.", TRUE},
        {"silent_nodes", "silent_nodes", "Nodes that are neither reporting nor asleep.", TRUE},
        {"waiting_jobs", "waiting_jobs", "Jobs that are held back for the planner."},
        {"decision_s", "decision_seconds", "How long the last decision took."},
    };
    Cluster *cluster = data;
    g_autoptr(json_t) budget = status_budget(cluster);
    const json_t *racks = json_object_get(budget, "racks");
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(gauges); i++) {
        const char *name = gauges[i].name;
        g_string_append_printf(text,
                               "# HELP joulery_cluster_%s %s\n# TYPE joulery_cluster_%s gauge\n",
                               name, gauges[i].help, name);
        for (size_t pool = 0; pool <= (gauges[i].is_by_rack ? json_array_size(racks) : 0); pool++) {
            const json_t *figures = pool ? json_array_get(racks, pool - 1) : budget;
            g_autofree char *rack =
                g_strescape(json_get_string(figures, "name", "rack ") + strlen("rack "), NULL);
            if (json_is_number(json_object_get(figures, gauges[i].key)))
                g_string_append_printf(text, "joulery_cluster_%s%s%s%s %.10g\n", name,
                                       pool ? "{rack=\"" : "", rack, pool ? "\"}" : "",
                                       json_get_number(figures, gauges[i].key));
        }
    }

    int counts[N_PRESENCES] = {0};
    FOR_EACH_MEMBER (cluster, member)
        counts[member->presence]++;
    g_string_append(text, "# HELP joulery_cluster_nodes Nodes by their state in Slurm.\n"
                          "# TYPE joulery_cluster_nodes gauge\n");
    for (Presence presence = PRESENCE_IDLE; presence < N_PRESENCES; presence++)
        g_string_append_printf(text, "joulery_cluster_nodes{state=\"%s\"} %d\n",
                               PRESENCE_NAMES[presence], counts[presence]);
    return g_string_free(text, FALSE);
}
