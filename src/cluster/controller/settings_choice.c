#include "cluster/controller/settings_choice.h"

#include "cluster/controller/labels.h"
#include "plan/tags/energy_options.h"

static json_t *settings_to_json(const Settings *settings)
{
    json_t *values = json_object();
    for (Control control = 0; control < N_CONTROLS; control++) {
        if (settings->values[control] > 0)
            json_object_set_new(values, CONTROLS[control].name,
                                json_real(settings->values[control]));
    }
    return values;
}

/* If the control that the policy varies already has a value, the policy takes it as the default. */
static void follow_policy(const Cluster *cluster, ClusterJob *job, const json_t *report,
                          JobSettings *job_settings)
{
    JobAttempt *attempt = &job->attempt;
    const char *tag = job->options.tag;
    g_autoptr(json_t) offer =
        job_settings_find_offer(json_object_get(report, "offer"), job_settings->varied, NULL);
    if (!tag || !offer || job_settings->policy.kind == POLICY_NONE)
        return;
    double *value = &job_settings->settings.values[job_settings->varied];
    if (*value > 0)
        json_object_set_new(offer, "default", json_real(*value));
    g_autoptr(json_t) record =
        json_pack("{ss s{sO}}", "node_type", json_get_string(report, "node_type", ""), "workload",
                  "size", json_object_get(attempt->labels, "size"));
    g_autofree char *stored = accounting_tag(job_uid(job), tag);
    job_settings_follow_policy(job_settings, cluster->config->store, stored, offer, record,
                               &job_settings->settings);
    if (!json_object_get(attempt->labels, "policy"))
        json_object_set(attempt->labels, "policy", json_object_get(record, "policy"));
    if (*value > 0)
        attempt->slowdown = MAX(attempt->slowdown, MIN(json_get_number(offer, "default") / *value,
                                                       1 + job_settings->policy.max_slowdown));
}

/* Gives both the user's settings and the site's. The node checks the user's against the site's
 * bounds, and applies the site's if that fails. */
static json_t *choose(const Cluster *cluster, ClusterJob *job, const json_t *report,
                      gboolean has_whole_nodes)
{
    const char *partition = job->row && job->row->partition ? job->row->partition : "";
    g_autoptr(json_t) options =
        controller_config_defaults(cluster->config, partition, job->options.profile);
    JobSettings site = {0}, own = {0};
    energy_options_to_settings(options, &site, NULL);
    size_t n_own = 0;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (job->options.all, key, value) {
        if (!g_strv_contains((const char *[]){"tag", "profile", "malleable", NULL}, key))
            n_own += json_object_set(options, key, value) == 0;
    }
    if (n_own > 0 && !energy_options_to_settings(options, &own, NULL))
        n_own = 0;
    if (json_object_get(job->options.all, CONTROLS[own.varied].name))
        own.policy.kind = POLICY_NONE;
    if (has_whole_nodes)
        follow_policy(cluster, job, report, n_own > 0 ? &own : &site);
    return json_pack("{so so}", "settings",
                     settings_to_json(n_own ? &own.settings : &(Settings){0}), "site_settings",
                     settings_to_json(&site.settings));
}

json_t *job_settings_choose(Cluster *cluster, ClusterJob *job, const ClusterNode *node,
                            const json_t *report)
{
    JobAttempt *attempt = &job->attempt;
    double all_cpus = 0, cpus = job->row ? MAX(job->row->n_cpus, 0) : 0;
    for (guint i = 0; i < attempt->nodes->len; i++)
        all_cpus += MAX(((ClusterNode *)attempt->nodes->pdata[i])->cpus, 0);
    gboolean has_whole_nodes =
        job->row ? cpus >= all_cpus
                 : json_get_number(json_object_get(attempt->records, node->name), "part") >= 1;

    const char *type = json_get_string(report, "node_type", "");
    if (!json_object_get(attempt->settings, type)) {
        guint n_nodes = MAX(attempt->nodes->len, 1);
        json_object_set_new(attempt->labels, "size",
                            json_sprintf("%u node%s", n_nodes, n_nodes > 1 ? "s" : ""));
        json_object_set_new(attempt->settings, type, choose(cluster, job, report, has_whole_nodes));
        labels_save(cluster, json_pack("[o*]", labels_of_job(job)));
    }
    /* squeue gives only the job's total of CPUs, so we assume that it has the same fraction of each
     * node. To the node, a count of 0 means unknown. */
    json_t *command = json_copy(json_object_get(attempt->settings, type));
    g_autoptr(json_t) rest =
        json_pack("{ss sf sf sf}", "do", "steer", "attempt",
                  job->row ? job->row->n_restarts + 1.0 : 0.0, "cpus", cpus, "node_cpus", all_cpus);
    json_object_update(command, rest);
    return command;
}
