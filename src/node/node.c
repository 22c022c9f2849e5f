#include "node/node.h"

#include <math.h>

#include "base/error.h"
#include "meter/sensors/hwmon_chips.h"
#include "node/metrics.h"
#include "node/unused.h"

#define UPKEEP_PERIOD_S 1
#define DEVICES_PERIOD_S 2
#define JOB_PERIOD_S 0.1
#define IDLE_MEMORY_S 5 /* over which a peak in an idle node's power is forgotten */
#define METRICS_PERIOD_NS (5 * NS_PER_S)

/* A node is idle while none of its CPUs is busier than this. */
#define IDLE_BUSIEST 0.2

static double lowest(double a, double b)
{
    return a > 0 && (b == 0 || a < b) ? a : b;
}

static void set_idle(Node *node, gboolean is_idle)
{
    FOR_EACH_KNOB (node->knob_set, state) {
        const Knob *knob = state->knob;
        if (knob->control == CONTROL_GOVERNOR &&
            knob_round(knob, node->rules.idle_governor) == node->rules.idle_governor)
            state->layers[LAYER_IDLE] = is_idle ? node->rules.idle_governor : 0;
    }
}

static gboolean on_upkeep(gpointer data)
{
    Node *node = data;
    int64_t now_ns = clock_now_ns();
    if (node->rules.idle_governor > 0) {
        if (node->n_leases + node->n_jobs > 0 ||
            cpu_load_busiest(&node->governor.load, node->root, NULL, NULL).busy > IDLE_BUSIEST)
            node->busy_ns = now_ns;
        set_idle(node, ns_to_s(now_ns - node->busy_ns) > node->rules.idle_after_s);
    }
    if (node->n_leases > 0 || node->governor.budget_w > 0)
        knob_set_reassert(node->knob_set, node->n_slurm_clocks > 0);
    else
        knob_set_commit(node->knob_set, NULL);
    return G_SOURCE_CONTINUE;
}

static void on_sample(gpointer data)
{
    Node *node = data;
    g_autoptr(GError) error = NULL;
    int64_t now_ns = clock_now_ns();
    if (node->n_jobs == 0)
        node->idle_w = MAX(monitor_discount_delay(node->monitor, monitor_node_w(node->monitor)),
                           node->idle_w * exp(ns_to_s(node->sampled_ns - now_ns) / IDLE_MEMORY_S));
    node->sampled_ns = now_ns;
    if (node->governor.budget_w > 0 || node->governor.is_proportional)
        node_update(node, NULL);
    if (node->rules.metrics_path && now_ns - node->metrics_ns >= METRICS_PERIOD_NS * 9 / 10) {
        node->metrics_ns = now_ns;
        if (!metrics_write(node->rules.metrics_path, node->monitor, node->knob_set, &error))
            g_printerr("jouleryd: %s\n", error->message);
    }
}

static void set_clocks(Node *node, gboolean is_governing)
{
    double period_s =
        node->rules.metrics_path || node->rules.is_in_cluster ? ns_to_s(METRICS_PERIOD_NS) : 0;
    if (node->n_jobs > 0)
        period_s = MAX(JOB_PERIOD_S, node->rules.read_period_s);
    if (node->n_readers > 0)
        period_s = lowest(period_s, node->rules.read_period_s);
    /* Under a lease for idling, every cap is at its lowest and there is nothing to divide. */
    if (is_governing && (node_can_run_jobs(node) || node->n_leases > 0))
        period_s = lowest(period_s, ns_to_s(GOVERNOR_PERIOD_NS));
    monitor_set_period(node->monitor, (int64_t)(period_s * 1e9));
}

static gboolean on_devices_timer(gpointer node)
{
    node_update_devices(node);
    return G_SOURCE_CONTINUE;
}

static void set_timer(Node *node, guint *timer, gboolean is_wanted, guint period_s,
                      GSourceFunc function)
{
    if (!is_wanted)
        g_clear_handle_id(timer, g_source_remove);
    else if (!*timer)
        *timer = g_timeout_add_seconds(period_s, function, node);
}

/* With nothing to enforce or to measure, the daemon runs no timer. */
static void set_timers(Node *node)
{
    const DaemonConfig *rules = &node->rules;
    gboolean needs_upkeep = node->n_leases > 0 || node->governor.budget_w > 0 ||
                            node->knob_set->restore_error || rules->idle_governor > 0;
    gboolean needs_devices =
        needs_upkeep || monitor_is_running(node->monitor) || !settings_are_empty(&rules->most) ||
        !settings_are_empty(&rules->defaults) || !undo_journal_is_empty(node->knob_set->journal);
    set_timer(node, &node->timer, needs_upkeep, UPKEEP_PERIOD_S, on_upkeep);
    set_timer(node, &node->devices_timer, needs_devices, DEVICES_PERIOD_S, on_devices_timer);
}

gboolean node_update(Node *node, GError **error)
{
    Governor *governor = &node->governor;
    governor->budget_w = lowest(node->rules.most.values[CONTROL_NODE_CAP], node->job_budget_w);
    governor->budget_w = lowest(governor->budget_w, grant_cap_w(&node->grant, clock_now_ns()));
    set_clocks(node, governor->budget_w > 0 || governor->is_proportional);
    if (node->n_leases + node->n_jobs > 0) {
        node->busy_ns = clock_now_ns();
        set_idle(node, FALSE);
    }
    governor_step(governor);
    node->is_failing = !knob_set_commit(node->knob_set, error);
    set_timers(node);
    return !node->is_failing;
}

gboolean node_check_budget(Node *node, double budget_w, GError **error)
{
    GovernorReach reach;
    set_clocks(node, TRUE);
    if (!governor_reach(&node->governor, &reach))
        return error_failed(error, "this machine has %s (see 'joulery sensors')%s",
                            CONTROLS[CONTROL_NODE_CAP].absence,
                            reach.has_locked ? "; the firmware has locked its limits" : "");
    return budget_w >= reach.least_w + reach.rest_w ||
           error_failed(error,
                        "the devices' lowest caps are %.0f W and the rest of the node draws %.0f "
                        "W, so it needs at least %.0f W",
                        reach.least_w, reach.rest_w, reach.least_w + reach.rest_w + 0.5);
}

/* A node that cannot cap has its peak as its floor. */
static void find_range(Node *node, double *floor_w, double *peak_w, double *rest_w)
{
    GovernorReach reach;
    if (governor_reach(&node->governor, &reach) && !node->is_failing) {
        *rest_w = reach.rest_w;
        *floor_w = ceil((reach.least_w + reach.rest_w) * (1 + GOVERNOR_MARGIN));
        *peak_w = ceil((reach.most_w + reach.rest_w) * (1 + GOVERNOR_MARGIN));
        return;
    }
    PowerCurve wall = sensors_model(monitor_sensors(node->monitor)).wall;
    double known_w = reach.most_w > 0 || reach.has_locked
                         ? reach.most_w + reach.rest_w
                         : wall.power_w[MODEL_LEVELS - 1] * wall.high;
    *floor_w = *peak_w = ceil(node->rules.peak_w > 0 ? node->rules.peak_w : known_w);
}

gboolean node_can_run_jobs(Node *node)
{
    double cap_w = grant_cap_w(&node->grant, clock_now_ns());
    return cap_w >= node->grant.held.fallback_w || !node->grant.held.is_for_idling;
}

void node_describe(Node *node, json_t *status)
{
    double floor_w = 0, peak_w = 0, rest_w = 0;
    find_range(node, &floor_w, &peak_w, &rest_w);
    double power_w = monitor_node_w(node->monitor);
    grant_cap_w(&node->grant, clock_now_ns());
    const GrantFields *held = &node->grant.held;
    json_object_set_new(status, "power",
                        json_pack("{sf sf sf sf sf sI sf sf}", "now_w", power_w, "rest_w", rest_w,
                                  "idle_w", node->idle_w > 0 ? node->idle_w : power_w, "floor_w",
                                  floor_w, "peak_w", peak_w, "grant", (json_int_t)held->id, "cap_w",
                                  held->cap_w, "fallback_w", held->fallback_w));
    sensors_describe_machine(monitor_sensors(node->monitor), status);
    json_object_del(status, "machine");
    if (node->rules.reports_temperature)
        json_object_set_new(
            status, "temperature_c",
            json_real(hwmon_hottest_c(node->root, monitor_sensors(node->monitor)->gpus)));
}

/* Devices with unequal ranges each take the nearest value that they can, so a setting is wrong only
 * if it suits none of them. */
static void check_site_value(Node *node, Control control, double value, gboolean is_limit)
{
    double least = INFINITY, most = 0;
    FOR_EACH_KNOB (node->knob_set, state) {
        if (state->knob->control == control) {
            least = MIN(least, state->knob->min);
            most = MAX(most, state->knob->max);
        }
    }
    if (value > 0 && most > 0 && (value < least || (value > most && !is_limit)) &&
        !node->site_error)
        node->site_error =
            g_strdup_printf("the configured %s is outside the range of this machine, %s to %s",
                            CONTROLS[control].name, control_format(control, least).text,
                            control_format(control, most).text);
}

static void set_site_layers(Node *node)
{
    const DaemonConfig *rules = &node->rules;
    g_clear_pointer(&node->site_error, g_free);
    for (Control control = 0; control < CONTROL_NODE_CAP; control++) {
        check_site_value(node, control, rules->defaults.values[control], FALSE);
        check_site_value(node, control, rules->most.values[control], TRUE);
    }
    FOR_EACH_KNOB (node->knob_set, state) {
        const Knob *knob = state->knob;
        state->layers[LAYER_DEFAULT] = MIN(rules->defaults.values[knob->control], knob->max);
        state->layers[LAYER_SITE] = rules->most.values[knob->control];
        if (state->layers[LAYER_DEFAULT] + state->layers[LAYER_SITE] > 0 &&
            state_is_locked(state)) {
            state->layers[LAYER_DEFAULT] = state->layers[LAYER_SITE] = 0;
            g_free(node->site_error);
            node->site_error =
                g_strdup_printf("the configured %s cannot be set: the firmware has locked %s",
                                CONTROLS[knob->control].name, knob->id);
        }
    }
}

void node_update_knobs(Node *node)
{
    if (!knob_set_update(node->knob_set))
        return;
    g_autoptr(GError) error = NULL;
    set_site_layers(node);
    if (!node_update(node, &error))
        g_printerr("jouleryd: %s\n", error->message);
}

/* A retry would split the jobs' records, and leave a gap in the readers' readings. */
void node_update_devices(Node *node)
{
    monitor_update_sensors(node->monitor, node->n_jobs + node->n_readers == 0);
    node_update_knobs(node);
    if (knob_set_has_deferred(node->knob_set))
        node_update(node, NULL);
}

/* A setting whose driver is not loaded yet is no error. It is logged, and applied when it can be.
 */
static gboolean apply_site(Node *node, GError **error)
{
    set_site_layers(node);
    if (node->site_error)
        return error_input(error, "%s", node->site_error);
    double budget_w = node->rules.most.values[CONTROL_NODE_CAP];
    if (budget_w > 0)
        set_clocks(node, TRUE);
    GovernorReach reach;
    if (budget_w > 0 && (governor_reach(&node->governor, &reach) || reach.has_locked) &&
        !node_check_budget(node, budget_w, error)) {
        g_prefix_error(error, "cannot hold max-node-cap: ");
        return FALSE;
    }
    if (!node_update(node, error))
        return FALSE;
    g_autoptr(json_t) unused = unused_settings(node);
    for (size_t i = 0; i < json_array_size(unused); i++)
        g_printerr("jouleryd: %s\n", json_string_value(json_array_get(unused, i)));
    return TRUE;
}

Node *node_open(Sysroot *root, const DaemonConfig *rules, const char *folder, GError **error)
{
    KnobSet *knob_set = knob_set_open(root, folder, error);
    if (!knob_set) {
        sysroot_free(root);
        return NULL;
    }
    Node *node = g_new(Node, 1);
    Monitor *monitor = monitor_new(root, on_sample, node);
    *node = (Node){.root = root,
                   .rules = *rules,
                   .knob_set = knob_set,
                   .monitor = monitor,
                   .governor = {.knob_set = knob_set, .monitor = monitor, .root = root},
                   .busy_ns = clock_now_ns()};
    monitor_set_reading_period(monitor, (int64_t)(rules->read_period_s * 1e9));
    if (rules->is_in_cluster)
        grant_load(&node->grant, rules->state_folder);
    if (apply_site(node, error))
        return node;
    node_close(node, NULL);
    return NULL;
}

gboolean node_close(Node *node, GError **error)
{
    knob_set_update(node->knob_set);
    node->governor.is_proportional = FALSE;
    node->governor.budget_w = grant_exit_cap_w(&node->grant, clock_now_ns());
    governor_step(&node->governor);
    gboolean is_restored = knob_set_restore(node->knob_set, node->governor.budget_w > 0, error);
    grant_clear(&node->grant);
    g_clear_handle_id(&node->timer, g_source_remove);
    g_clear_handle_id(&node->devices_timer, g_source_remove);
    g_free(node->site_error);
    cpu_load_clear(&node->governor.load);
    monitor_free(node->monitor);
    knob_set_close(node->knob_set);
    sysroot_free(node->root);
    g_free(node);
    return is_restored;
}
