#include "node/range.h"

#include <math.h>

#include "base/error.h"
#include "model/projection.h"

/* At most about this many values of a control are offered to a policy. */
#define OFFERED_CHOICES 20

/* Without a ceiling from the site, users may go no higher than the machine was set before. */
Range range_of_knob(const Node *node, const ClientRights *rights, KnobState *state)
{
    const Knob *knob = state->knob;
    double original = state_original(state), ceiling = node->rules.most.values[knob->control];
    if (ceiling == 0)
        ceiling = rights->is_administrator ? knob->max : original;
    double least =
        MAX(knob->min, rights->is_administrator ? 0 : node->rules.least.values[knob->control]);
    double most = MAX(knob->min, MIN(knob->max, ceiling));
    double usual = state->layers[LAYER_DEFAULT] > 0 ? state->layers[LAYER_DEFAULT] : original;
    return (Range){.least = least,
                   .most = most,
                   .usual = knob_round(knob, MIN(usual, most)),
                   .is_narrowed = least > knob->min || most < knob->max,
                   .knob = knob};
}

/* Policies are not offered caps above the machine's own; only an explicit request gets one. */
Range range_to_offer(const Node *node, const ClientRights *rights, KnobState *state)
{
    Range range = range_of_knob(node, rights, state);
    range.least = MAX(range.least, state->knob->floor);
    if (CONTROLS[state->knob->control].kind == VALUE_W)
        range.most = MIN(range.most, MAX(range.usual, state_original(state)));
    return range;
}

/* A cap must be one that every device can keep, so the highest minimum counts. */
void range_widen(Range *range, Range other)
{
    if (!range->knob) {
        *range = other;
        return;
    }
    gboolean is_cap = CONTROLS[other.knob->control].kind == VALUE_W;
    range->least = (is_cap ? fmax : fmin)(range->least, other.least);
    range->usual = MAX(range->usual, other.usual);
    range->is_narrowed |= other.is_narrowed;
    if (other.most > range->most) {
        range->most = other.most;
        range->knob = other.knob;
    }
}

gboolean range_refuse(const Range *range, GError **error)
{
    Control control = range->knob->control;
    return error_failed(error, "%s takes %s to %s%s", range->knob->id,
                        control_format(control, range->least).text,
                        control_format(control, range->most).text,
                        range->is_narrowed ? " within the site's limits" : "");
}

gboolean range_switches_boost(const Range *range, double value)
{
    const Knob *knob = range->knob;
    return knob->shares_boost && value >= knob->base &&
           (knob_round(knob, value) == knob->base) != (range->usual == knob->base);
}

json_t *range_list_choices(const Range *range, gboolean may_switch_boost)
{
    const Knob *knob = range->knob;
    double step = CONTROLS[knob->control].kind == VALUE_MHZ ? 100 : 5;
    double top = knob->base > 0 ? MIN(range->most, knob->base) : range->most;
    step *= MAX(1, ceil((top - range->least) / step / OFFERED_CHOICES));
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));
    settings_insert(values, knob_round(knob, range->most));
    for (int n = (int)ceil(top / step); n > 0 && (n + 1) * step > range->least; n--)
        settings_insert(values, knob_round(knob, MIN(top, n * step)));

    json_t *choices = json_array();
    for (guint i = 0; i < values->len; i++) {
        double value = g_array_index(values, double, i);
        if (value >= range->least && (may_switch_boost || !range_switches_boost(range, value)))
            json_array_append_new(choices, json_real(value));
    }
    return choices;
}
