#include "plan/tags/overview.h"

#include "model/forecast_json.h"
#include "plan/tags/learned.h"
#include "plan/tags/tag.h"

static Policy policy_of_run(const json_t *summary, SettingKind kind)
{
    const json_t *used = json_object_get(summary, "policy");
    Policy policy = {0};
    policy_parse(&policy, json_get_string(used, "name", "min-energy"), NULL, NULL);
    if (json_object_get(used, "max_slowdown"))
        policy.max_slowdown = json_get_number(used, "max_slowdown");
    policy_parse_gains(&policy, "", json_get_string(used, "min_gains", ""), kind, NULL);
    return policy;
}

/* A tag that never ran under a policy has no list of available settings. It gets the learned
 * model's, and those that it ran at. */
static void complete_scope(TagScope *scope, const char *store, const json_t *runs)
{
    if (scope->default_setting > 0)
        return;
    for (size_t i = json_array_size(runs); i-- > 0 && scope->default_setting == 0;) {
        const json_t *summary = json_array_get(runs, i),
                     *policy = json_object_get(summary, "policy");
        if (tag_scope_has_run(scope, summary) &&
            control_named(json_get_string(policy, "control", "")) == scope->control)
            tag_scope_take_offer(scope, policy);
    }
    g_autoptr(json_t) learned = scope->default_setting > 0 ? NULL : learned_load(store, scope);
    if (learned)
        tag_scope_take_offer(scope, learned);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *summary = json_array_get(runs, i);
        double setting =
            tag_scope_has_run(scope, summary) ? tag_scope_run(scope, summary).run.setting : 0;
        if (setting > 0)
            settings_insert(scope->choices, setting);
    }
    if (scope->default_setting == 0 && scope->choices->len > 0)
        scope->default_setting = g_array_index(scope->choices, double, scope->choices->len - 1);
}

/* Describes the scope of the latest run, and takes that scope's runs out of the array. */
static json_t *describe_scope(const char *store, const char *tag, json_t *runs)
{
    g_autoptr(json_t) latest = json_incref(json_array_get(runs, json_array_size(runs) - 1));
    g_auto(TagScope) scope = tag_scope_of_run(latest);
    complete_scope(&scope, store, runs);
    Policy policy = policy_of_run(latest, tag_scope_kind(&scope));
    g_auto(Advice) advice = tag_advise(store, runs, &scope, &policy);

    json_t *overview =
        json_pack("{so ss ss ss ss si sb}", "tag", json_text(tag), "node_type", scope.node_type,
                  "size", scope.size, "control", CONTROLS[scope.control].name, "policy",
                  policy_name(policy.kind), "runs", 0, "per_work", advice.history.is_per_work);
    if (advice.forecasts) {
        g_autoptr(json_t) table = forecasts_to_json(tag_scope_kind(&scope), advice.forecasts,
                                                    advice.default_index, advice.pick_index);
        json_object_update(overview, table);
    }
    json_object_set_new(
        overview, "reason",
        json_string(scope.default_setting > 0
                        ? advice.reason
                        : "it has not run under a policy, and this node type is not learned"));

    size_t before = json_array_size(runs);
    for (size_t i = before; i-- > 0;) {
        if (tag_scope_has_run(&scope, json_array_get(runs, i)))
            json_array_remove(runs, i);
    }
    json_object_set_new(overview, "runs",
                        json_integer((json_int_t)(before - json_array_size(runs))));
    return overview;
}

json_t *tag_overview(const char *store, const char *tag)
{
    g_autoptr(json_t) runs = tag_load_runs(store, tag);
    json_t *overviews = json_array();
    while (json_array_size(runs) > 0)
        json_array_append_new(overviews, describe_scope(store, tag, runs));
    return overviews;
}

static const char *const MEASURES[] = {"time", "power", "energy", "edp"};

static void add_to_means(json_t *means, const json_t *overview)
{
    const json_t *base = json_object_get(overview, "default"), *row = NULL;
    const char *key = json_object_get(base, "mhz") ? "mhz" : "cap_w";
    size_t i = 0;
    json_array_foreach (json_object_get(overview, "settings"), i, row) {
        size_t at = 0;
        while (at < json_array_size(means) &&
               json_get_number(json_array_get(means, at), key) < json_get_number(row, key))
            at++;
        if (json_get_number(json_array_get(means, at), key) != json_get_number(row, key))
            json_array_insert_new(means, at, json_pack("{sO}", key, json_object_get(row, key)));

        json_t *mean = json_array_get(means, at);
        double n = json_get_number(mean, "tags") + 1;
        double time = json_get_number(row, "time_s") / json_get_number(base, "time_s");
        double power = json_get_number(row, "power_w") / json_get_number(base, "power_w");
        const double ratios[] = {time, power, time * power, time * time * power};
        json_object_set_new(mean, "tags", json_integer((json_int_t)n));
        for (size_t m = 0; m < G_N_ELEMENTS(MEASURES); m++)
            json_object_set_new(
                mean, MEASURES[m],
                json_real((json_get_number(mean, MEASURES[m]) * (n - 1) + ratios[m]) / n));
    }
}

/* Recommends the setting with the least EDP among those that every tag has. EDP saves energy
 * only where that costs less in time, which the site also pays for. */
static void recommend(json_t *group)
{
    json_t *best = NULL, *mean = NULL;
    size_t i = 0;
    json_array_foreach (json_object_get(group, "settings"), i, mean) {
        if (json_get_number(mean, "tags") == json_get_number(group, "tags") &&
            (!best || json_get_number(mean, "edp") <= json_get_number(best, "edp")))
            best = mean;
    }
    json_object_set(group, "recommended", best ? best : json_null());
}

json_t *tag_site_overview(const json_t *overviews)
{
    g_autoptr(json_t) by_key = json_object();
    json_t *groups = json_array(), *group = NULL;
    size_t i = 0;
    const json_t *overview = NULL;
    json_array_foreach (overviews, i, overview) {
        const char *type = json_get_string(overview, "node_type", ""),
                   *control = json_get_string(overview, "control", "");
        g_autofree char *key = g_strconcat(control, " ", type, NULL);
        if (!json_is_true(json_object_get(json_object_get(overview, "default"), "observed")))
            continue;
        if (!(group = json_object_get(by_key, key))) {
            group = json_pack("{ss ss si s[]}", "node_type", type, "control", control, "tags", 0,
                              "settings");
            json_object_set(by_key, key, group);
            json_array_append_new(groups, group);
        }
        json_object_set_new(group, "tags",
                            json_integer((json_int_t)json_get_number(group, "tags") + 1));
        add_to_means(json_object_get(group, "settings"), overview);
    }
    json_array_foreach (groups, i, group)
        recommend(group);
    return groups;
}
