#include "node/unused.h"

#include "base/flag.h"
#include "meter/tree.h"

static void add_setting(json_t *list, const Node *node, Control control, const char *prefix)
{
    gboolean has_knob = FALSE;
    FOR_EACH_KNOB (node->knob_set, state) {
        has_knob |= control == CONTROL_NODE_CAP ? state->layers[LAYER_BUDGET] > 0
                                                : state->knob->control == control;
    }
    if (!has_knob)
        json_array_append_new(
            list, json_sprintf("the site's %s%s is not in force: this machine has %s", prefix,
                               CONTROLS[control].name, CONTROLS[control].absence));
}

json_t *unused_settings(Node *node)
{
    json_t *list = json_array();
    for (Control control = 0; control < N_CONTROLS; control++) {
        if (node->rules.most.values[control] > 0)
            add_setting(list, node, control, "max-");
        if (node->rules.defaults.values[control] > 0)
            add_setting(list, node, control, "default ");
    }
    json_array_append_new(list, json_text(node->site_error));
    return list;
}

static void add_unheld_limits(json_t *list, Node *node)
{
    g_autoptr(GError) error = NULL;
    double budget_w = node->rules.most.values[CONTROL_NODE_CAP];
    if (budget_w > 0 && governor_reach(&node->governor, &(GovernorReach){0}) &&
        !node_check_budget(node, budget_w, &error))
        json_array_append_new(
            list, json_sprintf("the site's max-node-cap cannot be held: %s", error->message));
    if (node->is_failing)
        json_array_append_new(list,
                              json_string("a setting does not take effect; see the daemon's log"));
}

json_t *unused_sensors_and_settings(Node *node)
{
    json_t *list = unused_settings(node);
    add_unheld_limits(list, node);
    const Sensors *sensors = monitor_sensors(node->monitor);
    for (guint i = 0; i < sensors->channels->len; i++) {
        const Channel *channel = channel_at(sensors->channels, i);
        if (tree_is_missed(sensors->channels, channel))
            json_array_append_new(
                list, json_sprintf("%s cannot be read: %s", channel->name, channel->denied));
        else if (monitor_has_lost(node->monitor, (int)i))
            json_array_append_new(list, json_sprintf("%s gives no readings", channel->name));
    }
    size_t i = 0;
    const json_t *flag = NULL;
    json_array_foreach (sensors->flags, i, flag) {
        if (flag_code(flag) == FLAG_SENSOR_UNPLACED)
            json_array_append_new(list, json_text(flag_message(flag)));
    }
    return list;
}
