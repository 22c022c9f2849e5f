#include "model/pass_json.h"
#include "plan/tables/samples.h"

/* The joules of an access at each level, from every application on a kind of node. */
static double *access_j_of(const GPtrArray *samples, const char *machine)
{
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(PassPoint));
    for (guint i = 0; i < samples->len; i++) {
        const ScalingSample *sample = samples->pdata[i];
        if (g_str_equal(sample->machine, machine))
            g_array_append_vals(points, sample->points->data, sample->points->len);
    }
    double *access_j = g_new(double, PASS_N_LEVELS);
    pass_fit_access_j((PassPoint *)points->data, points->len, access_j);
    return access_j;
}

static json_t *profile_of(const ScalingSample *sample, const double *access_j)
{
    const PassPoint *points = (PassPoint *)sample->points->data;
    PassFit fit = pass_fit(points, sample->points->len, access_j);
    PassError error = pass_fit_held_out(points, sample->points->len, access_j);
    json_t *profile = json_pack("{so so* so* si si si si ss*}", "app", json_text(sample->app),
                                "input", *sample->input ? json_text(sample->input) : NULL,
                                "machine", *sample->machine ? json_text(sample->machine) : NULL,
                                "runs", fit.n_runs, "left_out", sample->n_read - fit.n_runs,
                                "sizes", fit.n_sizes, "settings", fit.n_settings, "setting",
                                fit.n_settings < 2 ? NULL
                                : fit.is_by_cap    ? "cap_w"
                                                   : "ghz");
    g_autoptr(json_t) model = pass_to_json(&fit.model);
    json_object_update(profile, model);
    json_object_set_new(profile, "held_out",
                        json_pack("{so* so*}", "time_error_percent", json_real(100 * error.time),
                                  "power_error_percent", json_real(100 * error.power)));
    return profile;
}

json_t *samples_fit(const GPtrArray *samples)
{
    g_autoptr(GHashTable) machines = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    json_t *profiles = json_array();
    for (guint i = 0; i < samples->len; i++) {
        const ScalingSample *sample = samples->pdata[i];
        if (!g_hash_table_contains(machines, sample->machine))
            g_hash_table_insert(machines, sample->machine, access_j_of(samples, sample->machine));
        json_array_append_new(profiles,
                              profile_of(sample, g_hash_table_lookup(machines, sample->machine)));
    }
    return json_pack("{si so}", "format", PROFILES_FORMAT, "profiles", profiles);
}
