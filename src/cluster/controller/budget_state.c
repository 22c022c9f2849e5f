#include "cluster/controller/budget_state.h"

#include <math.h>

#include "base/error.h"
#include "base/file.h"

#define STATE_FORMAT 1

static char *state_path(const Cluster *cluster)
{
    return g_build_filename(cluster->config->state_folder, "budget.json", NULL);
}

gboolean budget_state_save(Cluster *cluster, const double *fallbacks_w, GError **error)
{
    json_t *nodes = json_object();
    g_autofree double *saved_w = g_new(double, cluster->leases.nodes->len + 1);
    guint i = 0;
    FOR_EACH_NODE (cluster, node) {
        const LeasedNode *leased = &node->leased;
        saved_w[i] = MAX(leased->may_hold.fallback_w, fallbacks_w ? fallbacks_w[i] : 0);
        if (node->has_reported && leased->peak_w > 0)
            json_object_set_new(nodes, node->name,
                                json_pack("{sf sf sf sf so*}", "floor_w", leased->floor_w, "peak_w",
                                          leased->peak_w, "idle_w", node->idle_w, "rest_w",
                                          node->rest_w, "fallback_w", json_real(saved_w[i])));
        i++;
    }
    g_autofree char *path = state_path(cluster);
    g_autoptr(json_t) state =
        json_pack("{si sf ss* so}", "format", STATE_FORMAT, "lease_s", cluster->leases.lease_s,
                  "budget", cluster->budget_text, "nodes", nodes);
    if (!json_save(state, path, error) || !file_sync(path, error))
        return FALSE;
    i = 0;
    FOR_EACH_NODE (cluster, node) {
        node->saved_fallback_w = node->has_reported ? saved_w[i] : INFINITY;
        i++;
    }
    return TRUE;
}

gboolean budget_state_open(Cluster *cluster, GError **error)
{
    const ControllerConfig *config = cluster->config;
    g_autofree char *path = state_path(cluster);
    json_error_t cause;
    g_autoptr(json_t) state = json_load_file(path, 0, &cause);
    if (!state && g_file_test(path, G_FILE_TEST_EXISTS))
        return error_failed(error, "cannot read %s: %s (remove it to start afresh)", path,
                            cause.text);
    if (json_get_number(state, "format") > STATE_FORMAT)
        return error_failed(error, "%s is from a newer joulery; upgrade to read it", path);

    double lease_s = REPORTS_PER_LEASE * config->address.report_s;
    cluster->leases = (Leases){.lease_s = lease_s,
                               .nodes = g_ptr_array_new(),
                               .pools = g_new0(PowerPool, config->racks->len),
                               .n_pools = (int)config->racks->len,
                               .last_id = (guint64)g_get_real_time()};
    cluster->recovered_s = steady_s() + MAX(lease_s, json_get_number(state, "lease_s"));
    const char *name = NULL;
    const json_t *saved = NULL;
    json_object_foreach (json_object_get(state, "nodes"), name, saved) {
        double fallback_w = json_get_number(saved, "fallback_w");
        ClusterNode *node =
            cluster_recover_node(cluster, name, fallback_w > 0 ? fallback_w : INFINITY);
        node->has_reported = TRUE;
        node->leased.floor_w = json_get_number(saved, "floor_w");
        node->leased.peak_w = json_get_number(saved, "peak_w");
        node->idle_w = json_get_number(saved, "idle_w");
        node->rest_w = json_get_number(saved, "rest_w");
    }
    cluster->budget_text = g_strdup(json_get_string(state, "budget", NULL));
    cluster->budget = controller_config_parse_budget(
        path, cluster->budget_text ? cluster->budget_text : config->budget, error);
    return cluster->budget != NULL;
}

void budget_state_save_if_changed(Cluster *cluster, const double *fallbacks_w)
{
    guint i = 0;
    FOR_EACH_NODE (cluster, node) {
        double expected_w = MAX(fallbacks_w[i], node->leased.may_hold.fallback_w);
        cluster->saving.is_wanted |= node->has_reported && expected_w != node->saved_fallback_w;
        i++;
    }
    g_autoptr(GError) error = NULL;
    double now_s = steady_s();
    if (!cluster->saving.is_wanted || now_s < cluster->saving.next_s)
        return;
    if (!budget_state_save(cluster, fallbacks_w, &error))
        cluster_log("%s", error->message);
    cluster->saving = (DutyCycle){.next_s = now_s + cluster->config->address.report_s};
}
