#include "cluster/controller/models.h"

#include <math.h>

#include "base/flag.h"
#include "model/fit/pass_fit.h"
#include "plan/tags/tag.h"
#include "runs/store/summary.h"

/* If a tag has run at only one size, we assume that it keeps half of its efficiency at this many
 * times that size. The optimism makes the planner try another size. */
#define ASSUMED_PARALLELISM 8

/* Only a run from start to finish, at the machine's own clocks, shows the job's whole time. */
static gboolean is_usable_run(const json_t *summary)
{
    const json_t *flags = json_object_get(summary, "flags");
    return figures_read(summary).exit_status == 0 && summary_nodes_are_alike(summary) &&
           json_get_number(summary, "attempt") <= 1 && !json_object_get(summary, "settings") &&
           !flag_with_effect(flags, EFFECT_MISSES_ENERGY);
}

/* The point has 0 nodes if the run's nodes have left the cluster. */
static PassPoint point_of(const Cluster *cluster, const json_t *summary)
{
    const json_t *nodes = json_object_get(summary, "nodes");
    const char *first = json_string_value(json_array_get(nodes, 0));
    const ClusterNode *node = first ? g_hash_table_lookup(cluster->nodes, first) : NULL;
    RunFigures figures = figures_read(summary);
    if (!node)
        return (PassPoint){0};
    double cap_w = json_get_number(json_object_get(summary, "budget"), "cap_w");
    return (PassPoint){.nodes = figures.n_nodes,
                       .mhz = 0,
                       .cap_w = round(cap_w > 0 ? cap_w : node->leased.peak_w - node->rest_w),
                       .time_s = figures.time_s,
                       .power_w =
                           MAX(0, figures_node_power_w(&figures) / figures.n_nodes - node->rest_w)};
}

static JobModel *fit(const Cluster *cluster, const char *tag)
{
    g_autoptr(json_t) runs = tag_load_runs(cluster->config->store, tag);
    g_autofree PassPoint *points = g_new0(PassPoint, json_array_size(runs) + 1);
    size_t n = 0;
    for (size_t i = 0; i < json_array_size(runs); i++) {
        if (is_usable_run(json_array_get(runs, i)))
            points[n] = point_of(cluster, json_array_get(runs, i));
        n += points[n].nodes > 0;
    }
    JobModel *model = g_new(JobModel, 1);
    *model = (JobModel){.origin = "caution, since its tag has no finished run"};
    PassFit found = n > 0 ? pass_fit(points, n, NULL) : (PassFit){0};
    if (found.n_runs == 0)
        return model;
    *model = (JobModel){found.model, "its tag's runs"};
    if (!scaling_is_known(&model->pass.scaling)) {
        double nodes = points[n - 1].nodes;
        model->pass.scaling = (Scaling){ASSUMED_PARALLELISM * nodes, INFINITY};
        model->pass.time_s = points[n - 1].time_s * scaling_speedup(&model->pass.scaling, nodes);
        model->origin = "its tag's runs, which are all of one size";
    }
    return model;
}

const JobModel *models_find(Cluster *cluster, const ClusterJob *job, double until_s)
{
    static const JobModel untagged = {.origin = "caution, since it has no --energy-tag"};
    const char *tag = job->options.tag, *profile = job->options.profile;
    GHashTable *profiles = cluster->config->profiles;
    const PassModel *given = profile && profiles ? g_hash_table_lookup(profiles, profile) : NULL;
    if (!given && !tag)
        return &untagged;

    g_autofree char *key =
        given ? g_strconcat("site ", profile, NULL) : g_strdup_printf("%u %s", job_uid(job), tag);
    JobModel *model = g_hash_table_lookup(cluster->models, key);
    if (model || steady_s() > until_s)
        return model;
    if (given) {
        model = g_new(JobModel, 1);
        *model = (JobModel){*given, "the site's profile"};
    } else {
        g_autofree char *stored = accounting_tag(job_uid(job), tag);
        model = fit(cluster, stored);
    }
    g_hash_table_insert(cluster->models, g_steal_pointer(&key), model);
    return model;
}

void models_forget(Cluster *cluster, uid_t uid, const char *tag)
{
    g_autofree char *key = g_strdup_printf("%u %s", uid, tag);
    g_hash_table_remove(cluster->models, key);
}
