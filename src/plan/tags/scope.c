#include "plan/tags/scope.h"

#include <string.h>

#include "base/flag.h"
#include "runs/store/summary.h"

/* What `timeout` exits with. */
#define STATUS_TIMED_OUT 124

/* A run that a cluster's budget slowed for more of its time says little of its own setting. */
#define MOST_HELD_BACK 0.05

/* For a boost step that is listed 1 MHz above the base clock, in a run too short to show its real
 * clock. This is an assumption, between the gains that server processors are sold with. */
#define USUAL_BOOST 1.3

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

/* The nodes' energy in the component that the varied control acts on. */
static Energy controlled_energy(const TagScope *scope, const RunFigures *figures)
{
    Component component = g_str_has_prefix(CONTROLS[scope->control].name, "gpu") ? COMPONENT_GPU
                          : scope->control == CONTROL_DRAM_CAP                   ? COMPONENT_DRAM
                                                                                 : COMPONENT_CPU;
    return figures->components[component].node;
}

gboolean tag_scope_is_measured(const TagScope *scope, const json_t *summary)
{
    RunFigures figures = figures_read(summary);
    Basis basis = controlled_energy(scope, &figures).basis;
    return basis == BASIS_MEASURED || basis == BASIS_MIXED;
}

static gboolean is_unreliable(const json_t *summary, const RunFigures *figures)
{
    if (flag_with_effect(json_object_get(summary, "flags"),
                         EFFECT_MISSES_ENERGY | EFFECT_SETTINGS_CHANGED))
        return TRUE;
    if (json_get_number(json_object_get(summary, "budget"), "held_back") > MOST_HELD_BACK)
        return TRUE;
    return !summary_nodes_are_alike(summary) ||
           !(figures->time_s > 0 && figures->total.job.value_j > 0);
}

static double delivered_mhz(const TagScope *scope, const json_t *summary, double setting)
{
    double mhz = scope->control == CONTROL_FREQ ? json_get_number(summary, "delivered_mhz") : -1;
    for (guint i = 0; mhz == 0 && scope->choices && i < scope->choices->len; i++) {
        if (g_array_index(scope->choices, double, i) == setting - 1)
            return USUAL_BOOST * setting;
    }
    return MAX(mhz, 0);
}

/* A run at what was then the default may have boosted, so with no delivered clock it cannot stand
 * for that step now that there is one above it. */
static gboolean may_have_boosted(const TagScope *scope, const json_t *summary)
{
    double top_mhz = json_get_number(json_object_get(summary, "policy"), "default");
    return scope->control == CONTROL_FREQ && top_mhz > 0 && top_mhz < scope->default_setting &&
           requested(summary, CONTROL_FREQ) == top_mhz &&
           json_get_number(summary, "delivered_mhz") == 0;
}

TagRun tag_scope_run(const TagScope *scope, const json_t *summary)
{
    const json_t *workload = json_object_get(summary, "workload"),
                 *counters = json_object_get(summary, "counters");
    RunFigures figures = figures_read(summary);
    if (is_unreliable(summary, &figures) || may_have_boosted(scope, summary))
        return (TagRun){.has_failed = TRUE};

    double time_s = figures.time_s, job_j = figures.total.job.value_j;
    double n_nodes = figures.n_nodes;
    double unmetered_w =
        json_get_number(workload, "unmetered_w") * job_j / figures.total.node.value_j;
    double setting = requested(summary, scope->control);
    setting = setting > 0 ? setting : scope->default_setting;
    /* Everything is for one node, so that jobs of any size learn from the same kernels. */
    return (TagRun){
        .run = {.setting = setting,
                .delivered = delivered_mhz(scope, summary, setting),
                .time_s = time_s,
                .power_w = job_j / time_s / n_nodes + unmetered_w,
                .capped_w = fmax(controlled_energy(scope, &figures).value_j, 0) / time_s / n_nodes /
                            scope->n_devices,
                .cycles = json_get_number(counters, "cycles") / n_nodes,
                .instructions = json_get_number(counters, "instructions") / n_nodes,
                .memory_accesses = json_get_number(counters, "mem_accesses") / n_nodes},
        .work = json_get_number(json_object_get(summary, "work"), "units"),
        .has_failed = figures.exit_status != 0,
        .hit_limit = figures.exit_status == STATUS_TIMED_OUT ||
                     json_is_true(json_object_get(workload, "hit_limit")),
    };
}
