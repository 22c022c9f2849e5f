#include "plan/tags/job_settings.h"

#include "base/error.h"
#include "base/protocol/client.h"
#include "plan/tags/tag.h"

gboolean job_settings_parse_varied(const char *name, Control *control, GError **error)
{
    *control = name ? control_named(name) : CONTROL_FREQ;
    return (*control < CONTROL_NODE_CAP && *control != CONTROL_GOVERNOR) ||
           error_input(error, "--vary: cannot vary '%s' (see --help)", name);
}

json_t *job_settings_find_offer(const json_t *offers, Control control, GError **error)
{
    json_t *offer = json_object_get(json_object_get(offers, "controls"), CONTROLS[control].name);
    if (!json_object_get(offer, "choices")) {
        error_failed(error, "cannot vary %s: %s", CONTROLS[control].name,
                     json_get_string(offer, "refusal", "it has no steps"));
        return NULL;
    }
    offer = json_copy(offer);
    if (control == CONTROL_FREQ)
        json_object_set(offer, "min_gains", json_object_get(offers, "min_gains"));
    return offer;
}

json_t *job_settings_ask_offer(int daemon, Control control, GError **error)
{
    Request request = request_new(REQUEST_DESCRIBE);
    g_autoptr(json_t) offers = daemon_ask(daemon, &request, error);
    return offers ? job_settings_find_offer(offers, control, error) : NULL;
}

void job_settings_follow_policy(const JobSettings *job_settings, const char *store, const char *tag,
                                json_t *offer, json_t *record, Settings *settings)
{
    g_auto(TagScope)
        scope = {.node_type = json_get_string(record, "node_type", ""),
                 .size = json_get_string(json_object_get(record, "workload"), "size", ""),
                 .control = job_settings->varied,
                 .fixed = *settings};
    tag_scope_take_offer(&scope, offer);
    Policy policy = job_settings->policy;
    policy_parse_gains(&policy, "", json_get_string(offer, "min_gains", ""), tag_scope_kind(&scope),
                       NULL);

    g_autoptr(json_t) runs = tag_load_runs(store, tag);
    g_auto(Advice) advice = tag_advise(store, runs, &scope, &policy);
    settings->values[job_settings->varied] = advice.pick;

    json_t *choice = json_pack("{ss ss ss so*}", "name", policy_name(policy.kind), "control",
                               CONTROLS[job_settings->varied].name, "reason", advice.reason,
                               "max_slowdown", json_real(policy.max_slowdown));
    if (advice.pick_index != advice.default_index) {
        const Forecast *usual = &g_array_index(advice.forecasts, Forecast, advice.default_index);
        if (!advice.history.is_per_work)
            json_object_set_new(choice, "default_energy_j",
                                json_real(usual->time_s * usual->power_w));
    }
    json_object_update(choice, offer);
    json_object_set_new(record, "policy", choice);
}
