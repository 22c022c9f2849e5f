#include "node/governor.h"

#include <math.h>

#include "plan/power_shifting.h"

/* The rest of the node cannot be capped, so the budget reserves its recent peak power. That peak
 * decays by this factor at each step. */
#define REST_MEMORY 0.98
#define METERED_REST_MEMORY 0.9999

static gboolean is_measured_cap(const Governor *governor, const KnobState *state)
{
    const Knob *knob = state->knob;
    if (CONTROLS[knob->control].kind != VALUE_W || !knob->part)
        return FALSE;
    /* One whose sensor has failed stays in the budget, at its cap. */
    return state->layers[LAYER_BUDGET] > 0 || !isnan(monitor_part_w(governor->monitor, knob->part));
}

static gboolean is_governable(const Governor *governor, KnobState *state)
{
    return is_measured_cap(governor, state) && !state_is_locked(state);
}

static Consumer consumer_of(const Governor *governor, KnobState *state, Layer layer)
{
    double max_w = state_value_before(state, layer);
    double cap_w = state->layers[layer] > 0 ? knob_round(state->knob, state->layers[layer]) : max_w;
    return (Consumer){.min_w = MIN(state->knob->floor, max_w),
                      .max_w = max_w,
                      .cap_w = cap_w,
                      .power_w = monitor_part_w(governor->monitor, state->knob->part)};
}

static GArray *list_consumers(const Governor *governor, GPtrArray *states, double *rest_w)
{
    GArray *consumers = g_array_new(FALSE, FALSE, sizeof(Consumer));
    *rest_w = monitor_node_w(governor->monitor);
    FOR_EACH_KNOB (governor->knob_set, state) {
        if (!is_governable(governor, state))
            continue;
        Consumer consumer = consumer_of(governor, state, LAYER_BUDGET);
        *rest_w -= isnan(consumer.power_w) ? 0 : consumer.power_w;
        g_array_append_val(consumers, consumer);
        g_ptr_array_add(states, state);
    }
    *rest_w = monitor_discount_delay(governor->monitor, MAX(*rest_w, 0));
    return consumers;
}

gboolean governor_reach(Governor *governor, GovernorReach *reach)
{
    monitor_warm_up(governor->monitor);
    g_autoptr(GPtrArray) states = g_ptr_array_new();
    *reach = (GovernorReach){0};
    g_autoptr(GArray) consumers = list_consumers(governor, states, &reach->rest_w);
    double locked_w = 0;
    /* A locked processor is part of the rest, and may go up to its limit at any time. */
    FOR_EACH_KNOB (governor->knob_set, state) {
        if (state->knob->control == CONTROL_CPU_CAP && is_measured_cap(governor, state) &&
            state_is_locked(state)) {
            locked_w += state_original(state);
            reach->rest_w -= monitor_discount_delay(
                governor->monitor, monitor_part_w(governor->monitor, state->knob->part));
        }
    }
    reach->has_locked = locked_w > 0;
    reach->rest_w = MAX(reach->rest_w + locked_w, governor->rest_w);
    for (guint i = 0; i < consumers->len; i++) {
        reach->least_w += g_array_index(consumers, Consumer, i).min_w;
        reach->most_w += g_array_index(consumers, Consumer, i).max_w;
    }
    return consumers->len > 0;
}

static void hold_budget(Governor *governor)
{
    monitor_warm_up(governor->monitor);
    g_autoptr(GPtrArray) states = g_ptr_array_new();
    double rest_w = 0;
    g_autoptr(GArray) consumers = list_consumers(governor, states, &rest_w);
    governor->rest_w = MAX(rest_w, governor->rest_w * REST_MEMORY);
    if (monitor_part_w(governor->monitor, "node") > 0)
        governor->metered_rest_w = MAX(rest_w, governor->metered_rest_w * METERED_REST_MEMORY);
    else
        governor->rest_w = MAX(governor->rest_w, governor->metered_rest_w);
    watts_divide((Consumer *)consumers->data, consumers->len,
                 governor->budget_w / (1 + GOVERNOR_MARGIN) - governor->rest_w);
    for (guint i = 0; i < states->len; i++)
        ((KnobState *)states->pdata[i])->layers[LAYER_BUDGET] =
            g_array_index(consumers, Consumer, i).cap_w;
}

/* Memory is left alone: how busy the CPUs are says little of what it needs. */
static void follow_load(Governor *governor)
{
    double busiest = cpu_load_busiest(&governor->load, governor->root, NULL, NULL).busy;
    FOR_EACH_KNOB (governor->knob_set, state) {
        if (state->knob->control == CONTROL_CPU_CAP && is_governable(governor, state)) {
            Consumer processor = consumer_of(governor, state, LAYER_PROPORTIONAL);
            state->layers[LAYER_PROPORTIONAL] = watts_follow_load(&processor, busiest);
        }
    }
}

void governor_step(Governor *governor)
{
    FOR_EACH_KNOB (governor->knob_set, state) {
        if (!governor->is_proportional)
            state->layers[LAYER_PROPORTIONAL] = 0;
        if (governor->budget_w == 0 && state->layers[LAYER_BUDGET] > 0) {
            state->layers[LAYER_BUDGET] = 0;
            state->written = 0; /* so that bursts are allowed again, even if the cap stays */
        }
    }
    if (governor->is_proportional)
        follow_load(governor);
    if (governor->budget_w > 0)
        hold_budget(governor);
    else
        governor->rest_w = governor->metered_rest_w = 0;
}
