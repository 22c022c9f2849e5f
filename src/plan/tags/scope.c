#include "plan/tags/scope.h"

#include <string.h>

#include "base/flag.h"

/* What `timeout` exits with. */
#define STATUS_TIMED_OUT 124

/* A run that a cluster's budget slowed for more of its time says little of its own setting. */
#define MOST_HELD_BACK 0.05

void tag_scope_clear(TagScope *scope)
{
    g_clear_pointer(&scope->choices, g_array_unref);
}

SettingKind tag_scope_kind(const TagScope *scope)
{
    return CONTROLS[scope->control].kind == VALUE_W ? SETTING_CAP : SETTING_CLOCK;
}

void tag_scope_take_offer(TagScope *scope, const json_t *offer)
{
    const json_t *choices = json_object_get(offer, "choices");
    if (!scope->choices)
        scope->choices = g_array_new(FALSE, FALSE, sizeof(double));
    for (size_t i = 0; i < json_array_size(choices); i++) {
        if (json_number_value(json_array_get(choices, i)) > 0)
            settings_insert(scope->choices, json_number_value(json_array_get(choices, i)));
    }
    scope->default_setting = json_get_number(offer, "default");
    scope->n_devices = MAX((int)json_get_number(offer, "devices"), 1);
    if (scope->default_setting > 0)
        settings_insert(scope->choices, scope->default_setting);
}

static double requested(const json_t *summary, Control control)
{
    const json_t *setting =
        json_object_get(json_object_get(summary, "settings"), CONTROLS[control].key);
    return control_from_json(json_object_get(setting, "requested"));
}

static const char *size_of(const json_t *summary)
{
    return json_get_string(json_object_get(summary, "workload"), "size", "");
}

TagScope tag_scope_of_run(const json_t *summary)
{
    const json_t *policy = json_object_get(summary, "policy");
    TagScope scope = {.node_type = json_get_string(summary, "node_type", ""),
                      .size = size_of(summary),
                      .control =
                          control_named(json_get_string(policy, "control", "freq")) % N_CONTROLS};
    for (Control control = 0; control < N_CONTROLS; control++)
        scope.fixed.values[control] = control == scope.control ? 0 : requested(summary, control);
    tag_scope_take_offer(&scope, policy);
    return scope;
}

gboolean tag_scope_has_run(const TagScope *scope, const json_t *summary)
{
    for (Control control = 0; control < N_CONTROLS; control++) {
        if (control != scope->control &&
            requested(summary, control) != scope->fixed.values[control])
            return FALSE;
    }
    return strcmp(json_get_string(summary, "node_type", ""), scope->node_type) == 0 &&
           strcmp(size_of(summary), scope->size) == 0;
}

static const json_t *component_of(const TagScope *scope, const json_t *summary)
{
    const char *name = g_str_has_prefix(CONTROLS[scope->control].name, "gpu") ? "gpu"
                       : scope->control == CONTROL_DRAM_CAP                   ? "dram"
                                                                              : "cpu";
    return json_object_get(json_object_get(summary, "components"), name);
}

gboolean tag_scope_is_measured(const TagScope *scope, const json_t *summary)
{
    return strcmp(json_get_string(component_of(scope, summary), "basis", "estimated"),
                  "estimated") != 0;
}

static gboolean is_unreliable(const json_t *summary)
{
    if (flag_with_effect(json_object_get(summary, "flags"),
                         EFFECT_MISSES_ENERGY | EFFECT_SETTINGS_CHANGED))
        return TRUE;
    if (json_get_number(json_object_get(summary, "budget"), "held_back") > MOST_HELD_BACK)
        return TRUE;
    return !(json_get_number(summary, "time_s") > 0 &&
             json_get_number(summary, "job_energy_j") > 0);
}

TagRun tag_scope_run(const TagScope *scope, const json_t *summary)
{
    const json_t *workload = json_object_get(summary, "workload"),
                 *counters = json_object_get(summary, "counters");
    if (is_unreliable(summary))
        return (TagRun){.has_failed = TRUE};

    double time_s = json_get_number(summary, "time_s"),
           job_j = json_get_number(summary, "job_energy_j");
    double n_nodes = (double)json_array_size(json_object_get(summary, "nodes"));
    double unmetered_w =
        json_get_number(workload, "unmetered_w") * job_j / json_get_number(summary, "energy_j");
    const json_t *exit_status = json_object_get(summary, "exit_status");
    double status = json_is_number(exit_status) ? json_number_value(exit_status) : -1;
    double setting = requested(summary, scope->control);
    /* Everything is for one node, so that jobs of any size learn from the same kernels. */
    return (TagRun){
        .run = {.setting = setting > 0 ? setting : scope->default_setting,
                .time_s = time_s,
                .power_w = job_j / time_s / n_nodes + unmetered_w,
                .capped_w = json_get_number(component_of(scope, summary), "energy_j") / time_s /
                            n_nodes / scope->n_devices,
                .cycles = json_get_number(counters, "cycles") / n_nodes,
                .instructions = json_get_number(counters, "instructions") / n_nodes,
                .memory_accesses = json_get_number(counters, "mem_accesses") / n_nodes},
        .work = json_get_number(json_object_get(summary, "work"), "units"),
        .has_failed = status != 0,
        .hit_limit =
            status == STATUS_TIMED_OUT || json_is_true(json_object_get(workload, "hit_limit")),
    };
}
