#include "plan/tags/tag.h"

#include "plan/tags/delivered.h"
#include "plan/tags/learned.h"
#include "runs/store/store.h"
#include "runs/store/summary.h"

/* Reading more would delay the start of a job. */
#define MOST_RUNS 40

json_t *tag_load_runs(const char *store, const char *tag)
{
    g_auto(GStrv) folders = store_tagged_runs(store, tag, MOST_RUNS);
    json_t *runs = json_array();
    for (char **folder = folders; *folder; folder++)
        json_array_append_new(runs, summary_load(*folder, NULL));
    return runs;
}

void advice_clear(Advice *advice)
{
    g_clear_pointer(&advice->forecasts, g_array_unref);
    g_clear_pointer(&advice->history.runs, g_array_unref);
}

static gboolean has_setting(const GArray *settings, double setting, guint *index)
{
    for (*index = 0; *index < settings->len; ++*index) {
        if (g_array_index(settings, double, *index) == setting)
            return TRUE;
    }
    return FALSE;
}

/* Runs at settings that may no longer be chosen still shape the forecast of those that may. */
static GArray *forecast_choices(const char *store, const TagScope *scope, const Sweep *runs)
{
    g_autoptr(GArray) settings = g_array_new(FALSE, FALSE, sizeof(double));
    g_array_append_vals(settings, scope->choices->data, scope->choices->len);
    for (guint i = 0; i < runs->len; i++)
        settings_insert(settings, g_array_index(runs, Observation, i).setting);

    g_autoptr(json_t) learned = learned_load(store, scope);
    g_autoptr(GPtrArray) kernels = learned_sweeps(learned);
    GArray *forecasts = scope->control == CONTROL_FREQ
                            ? delivered_forecast(runs, kernels, settings, scope->default_setting)
                            : projection_forecast(tag_scope_kind(scope), runs, kernels, settings,
                                                  scope->default_setting);
    for (guint i = forecasts->len; i-- > 0;) {
        if (!has_setting(scope->choices, g_array_index(forecasts, Forecast, i).setting,
                         &(guint){0}))
            g_array_remove_index(forecasts, i);
    }
    return forecasts;
}

static const char *reason_to_stay(const Advice *advice, const Policy *policy, gboolean is_measured)
{
    if (!advice->forecasts ||
        g_array_index(advice->forecasts, Forecast, advice->default_index).n_runs == 0)
        return advice->history.has_changed ? "its workload has changed, so it is learned again"
                                           : "it has not yet run at the default";
    if (policy->kind == POLICY_MIN_TIME)
        return NULL;
    if (advice->history.is_time_limited)
        return "it takes as long at any speed, so it is not slowed unless it reports its units of "
               "work";
    return is_measured ? NULL : "its power is estimated, so a saving could not be seen";
}

Advice tag_advise(const char *store, const json_t *runs, const TagScope *scope,
                  const Policy *policy)
{
    g_autoptr(GArray) tag_runs = g_array_new(FALSE, FALSE, sizeof(TagRun));
    gboolean is_measured = FALSE;
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *summary = json_array_get(runs, i);
        if (!tag_scope_has_run(scope, summary))
            continue;
        TagRun tag_run = tag_scope_run(scope, summary);
        g_array_append_val(tag_runs, tag_run);
        is_measured = tag_run.has_failed ? is_measured : tag_scope_is_measured(scope, summary);
    }

    Advice advice = {.pick = scope->default_setting,
                     .history =
                         tag_history_from(tag_runs, tag_scope_kind(scope), scope->default_setting)};
    if (advice.history.runs->len > 0 &&
        has_setting(scope->choices, scope->default_setting, &advice.default_index))
        advice.forecasts = forecast_choices(store, scope, advice.history.runs);
    advice.pick_index = advice.default_index;
    if ((advice.reason = reason_to_stay(&advice, policy, is_measured)) || !advice.forecasts)
        return advice;

    advice.pick_index = policy_pick(policy, advice.forecasts, advice.default_index);
    const Forecast *picked = &g_array_index(advice.forecasts, Forecast, advice.pick_index);
    advice.pick = picked->setting;
    advice.reason = advice.pick_index == advice.default_index
                        ? "no other setting does better within the limits"
                    : picked->n_runs > 0 ? "it did best there"
                                         : "it is predicted to do best there";
    return advice;
}
