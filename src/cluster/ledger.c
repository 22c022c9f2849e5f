#include "cluster/ledger.h"

#include <math.h>

#include "base/error.h"
#include "base/file.h"

#define STATE_FORMAT 1

static char *state_path(const Cluster *cluster)
{
    return g_build_filename(cluster->charter->state_folder, "budget.json", NULL);
}

gboolean ledger_save(Cluster *cluster, const double *fallbacks_w, GError **error)
{
    json_t *nodes = json_object();
    g_autofree double *saved_w = g_new(double, cluster->leases.lessees->len + 1);
    guint i = 0;
    FOR_EACH_MEMBER (cluster, member) {
        const Lessee *lessee = &member->lessee;
        saved_w[i] = MAX(lessee->may_hold.fallback_w, fallbacks_w ? fallbacks_w[i] : 0);
        if (member->is_known && lessee->peak_w > 0)
            json_object_set_new(nodes, member->name,
                                json_pack("{sf sf sf sf so*}", "floor_w", lessee->floor_w, "peak_w",
                                          lessee->peak_w, "idle_w", member->idle_w, "rest_w",
                                          member->rest_w, "fallback_w", json_real(saved_w[i])));
        i++;
    }
    g_autofree char *path = state_path(cluster);
    g_autoptr(json_t) state =
        json_pack("{si sf ss* so}", "format", STATE_FORMAT, "lease_s", cluster->leases.lease_s,
                  "budget", cluster->budget_text, "nodes", nodes);
    if (!json_save(state, path, error) || !file_sync(path, error))
        return FALSE;
    i = 0;
    FOR_EACH_MEMBER (cluster, member) {
        member->saved_fallback_w = member->is_known ? saved_w[i] : INFINITY;
        i++;
    }
    return TRUE;
}

gboolean ledger_open(Cluster *cluster, GError **error)
{
    const Charter *charter = cluster->charter;
    g_autofree char *path = state_path(cluster);
    json_error_t cause;
    g_autoptr(json_t) state = json_load_file(path, 0, &cause);
    if (!state && g_file_test(path, G_FILE_TEST_EXISTS))
        return error_failed(error, "cannot read %s: %s (remove it to start afresh)", path,
                            cause.text);
    if (json_get_number(state, "format") > STATE_FORMAT)
        return error_failed(error, "%s is from a newer joulery; upgrade to read it", path);

    double lease_s = REPORTS_PER_LEASE * charter->address.report_s;
    cluster->leases = (Leases){lease_s, g_ptr_array_new(), g_new0(Pool, charter->racks->len),
                               (int)charter->racks->len, (guint64)g_get_real_time()};
    cluster->recovered_s = steady_s() + MAX(lease_s, json_get_number(state, "lease_s"));
    const char *name = NULL;
    const json_t *node = NULL;
    json_object_foreach (json_object_get(state, "nodes"), name, node) {
        double fallback_w = json_get_number(node, "fallback_w");
        Member *member =
            cluster_recover_member(cluster, name, fallback_w > 0 ? fallback_w : INFINITY);
        member->is_known = TRUE;
        member->lessee.floor_w = json_get_number(node, "floor_w");
        member->lessee.peak_w = json_get_number(node, "peak_w");
        member->idle_w = json_get_number(node, "idle_w");
        member->rest_w = json_get_number(node, "rest_w");
    }
    cluster->budget_text = g_strdup(json_get_string(state, "budget", NULL));
    cluster->budget = charter_parse_budget(
        path, cluster->budget_text ? cluster->budget_text : charter->budget, error);
    return cluster->budget != NULL;
}

void ledger_keep(Cluster *cluster, const double *fallbacks_w)
{
    guint i = 0;
    FOR_EACH_MEMBER (cluster, member) {
        double expected_w = MAX(fallbacks_w[i], member->lessee.may_hold.fallback_w);
        cluster->saving.is_wanted |= member->is_known && expected_w != member->saved_fallback_w;
        i++;
    }
    g_autoptr(GError) error = NULL;
    double now_s = steady_s();
    if (!cluster->saving.is_wanted || now_s < cluster->saving.next_s)
        return;
    if (!ledger_save(cluster, fallbacks_w, &error))
        cluster_log("%s", error->message);
    cluster->saving = (Pace){.next_s = now_s + cluster->charter->address.report_s};
}
