#include "cluster/models.h"

#include <math.h>

#include "base/flag.h"
#include "fit/pass_fit.h"
#include "tags/tag.h"

/* A tag that has run at one size is hoped to keep half of its efficiency up to so many times that,
 * so that another size gets tried. */
#define HOPED_PARALLELISM 8

/* Only a run from start to finish, at the machine's own clocks, shows the job's whole time. */
static gboolean teaches(const json_t *summary)
{
    const json_t *status = json_object_get(summary, "exit_status");
    const json_t *flags = json_object_get(summary, "flags");
    return json_is_integer(status) && json_integer_value(status) == 0 &&
           json_get_number(summary, "attempt") <= 1 && !json_object_get(summary, "settings") &&
           !flag_is_set(flags, "incomplete") && !flag_is_set(flags, "nodes-missing") &&
           !flag_is_set(flags, "sampling-gap");
}

/* It has no nodes if they have left the cluster. */
static PassPoint point_of(const Cluster *cluster, const json_t *summary)
{
    const json_t *nodes = json_object_get(summary, "nodes");
    const char *first = json_string_value(json_array_get(nodes, 0));
    const Member *member = first ? g_hash_table_lookup(cluster->members, first) : NULL;
    double n_nodes = (double)json_array_size(nodes);
    if (!member)
        return (PassPoint){0};
    double cap_w = json_get_number(json_object_get(summary, "budget"), "cap_w");
    return (PassPoint){n_nodes, 0,
                       round(cap_w > 0 ? cap_w : member->lessee.peak_w - member->rest_w),
                       json_get_number(summary, "time_s"),
                       MAX(0, json_get_number(summary, "mean_power_w") / n_nodes - member->rest_w)};
}

static Model *fit(const Cluster *cluster, const char *tag)
{
    g_autoptr(json_t) runs = tag_load_runs(cluster->charter->store, tag);
    g_autofree PassPoint *points = g_new0(PassPoint, json_array_size(runs) + 1);
    size_t n = 0;
    for (size_t i = 0; i < json_array_size(runs); i++) {
        if (teaches(json_array_get(runs, i)))
            points[n] = point_of(cluster, json_array_get(runs, i));
        n += points[n].nodes > 0;
    }
    Model *model = g_new(Model, 1);
    *model = (Model){.origin = "caution, since its tag has no finished run"};
    PassFit found = n > 0 ? pass_fit(points, n, NULL) : (PassFit){0};
    if (found.n_runs == 0)
        return model;
    *model = (Model){found.model, "its tag's runs"};
    if (!scaling_is_known(&model->pass.scaling)) {
        double nodes = points[n - 1].nodes;
        model->pass.scaling = (Scaling){HOPED_PARALLELISM * nodes, INFINITY};
        model->pass.time_s = points[n - 1].time_s * scaling_speedup(&model->pass.scaling, nodes);
        model->origin = "its tag's runs, which are all of one size";
    }
    return model;
}

const Model *models_find(Cluster *cluster, const Job *job, double until_s)
{
    static const Model untagged = {.origin = "caution, since it has no --energy-tag"};
    const char *tag = json_get_string(job->wishes, "tag", NULL);
    const char *profile = json_get_string(job->wishes, "profile", tag);
    GHashTable *profiles = cluster->charter->profiles;
    const PassModel *given = profile && profiles ? g_hash_table_lookup(profiles, profile) : NULL;
    if (!given && !tag)
        return &untagged;

    g_autofree char *key =
        given ? g_strconcat("site ", profile, NULL) : g_strdup_printf("%u %s", job_uid(job), tag);
    Model *model = g_hash_table_lookup(cluster->models, key);
    if (model || steady_s() > until_s)
        return model;
    if (given) {
        model = g_new(Model, 1);
        *model = (Model){*given, "the site's profile"};
    } else {
        g_autofree char *stored = books_tag(job_uid(job), tag);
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
