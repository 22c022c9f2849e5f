#include "node/lease.h"

#include <math.h>
#include <string.h>

#include "base/error.h"

/* At most about this many values of a control are offered to a policy. */
#define OFFERED_CHOICES 20

struct Lease {
    Node *node;
    Settings settings;
    int n_knobs;       /* that it should hold */
    guint n_lost_caps; /* the knob set's count when it was granted */
};

static gboolean names_cpus(const Request *request)
{
    static const uint8_t none[sizeof request->cpus];
    return memcmp(request->cpus, none, sizeof none) != 0;
}

static gboolean names_gpu(const Request *request, const Knob *knob)
{
    g_auto(GStrv) items = g_strsplit(request->gpus, ",", -1);
    g_autofree char *index = g_strdup_printf("%d", knob->gpu_index);
    for (char **item = items; *item; item++) {
        g_strstrip(*item);
        if ((*knob->gpu_address ? part_within(*item, knob->gpu_address)
                                : g_str_equal(*item, index)) ||
            (knob->gpu_uuid && g_str_has_prefix(*item, "GPU-") &&
             g_ascii_strncasecmp(knob->gpu_uuid, *item, strlen(*item)) == 0))
            return TRUE;
    }
    return FALSE;
}

static gboolean is_requested(const ClientRights *rights, const Request *request, const Knob *knob)
{
    if (knob->gpu_address)
        return !request->has_gpus || names_gpu(request, knob);
    gboolean by_name = names_cpus(request);
    for (guint i = 0; knob->cpus && i < knob->cpus->len; i++) {
        int cpu = g_array_index(knob->cpus, int, i);
        if (by_name ? request_names_cpu(request, cpu) : rights_has_cpu(rights, cpu))
            return TRUE;
    }
    return !knob->cpus;
}

/* Without a ceiling from the site, users may go no higher than the machine was set before. */
static void find_bounds(const Node *node, const ClientRights *rights, KnobState *state,
                        double *least, double *most)
{
    const Knob *knob = state->knob;
    double ceiling = node->rules.most.values[knob->control];
    if (ceiling == 0)
        ceiling = rights->is_administrator ? knob->max : state_original(state);
    *least = MAX(knob->min, rights->is_administrator ? 0 : node->rules.least.values[knob->control]);
    *most = MIN(knob->max, ceiling);
}

static gboolean check_value(const Node *node, const ClientRights *rights, KnobState *state,
                            double value, GError **error)
{
    const Knob *knob = state->knob;
    if (knob->control == CONTROL_GOVERNOR)
        return knob_round(knob, value) == value ||
               error_failed(error, "this machine's cpufreq driver does not offer it");
    double least = 0, most = 0;
    find_bounds(node, rights, state, &least, &most);
    return (value >= least && value <= most) ||
           error_failed(error, "%s takes %s to %s%s", knob->id,
                        control_format(knob->control, least).text,
                        control_format(knob->control, most).text,
                        least > knob->min || most < knob->max ? " within the site's limits" : "");
}

static gboolean is_governed(const Node *node, const Lease *lease, const Knob *knob)
{
    return CONTROLS[knob->control].kind == VALUE_W && node->governor_holder &&
           node->governor_holder != lease;
}

static int count_knobs(const Node *node, Control control)
{
    int count = 0;
    FOR_EACH_KNOB (node->knob_set, state)
        count += state->knob->control == control;
    return count;
}

static gboolean take_knobs(Lease *lease, const ClientRights *rights, const Request *request,
                           Control control, GError **error)
{
    Node *node = lease->node;
    int n_taken = 0;
    FOR_EACH_KNOB (node->knob_set, state) {
        const Knob *knob = state->knob;
        if (knob->control != control || !is_requested(rights, request, knob))
            continue;
        if (knob->cpus && !rights_covers(rights, node->root, knob->cpus))
            return error_failed(error,
                                "%s also acts on cores that are not this job's (ask for whole "
                                "cores, or the whole node)",
                                knob->id);
        if (state->holder || is_governed(node, lease, knob))
            return error_failed(error, "another job holds %s (wait for it to end)", knob->id);
        if (!check_value(node, rights, state, request->settings.values[control], error))
            return FALSE;
        state->holder = lease;
        state->disturbances = 0;
        lease->n_knobs++;
        n_taken++;
    }
    if (count_knobs(node, control) == 0)
        return error_failed(error, "this machine has %s (see 'joulery sensors')",
                            CONTROLS[control].absence);
    return n_taken > 0 || error_failed(error, "none of the devices that have it is this job's");
}

static gboolean take_governor(Lease *lease, const ClientRights *rights, Control control,
                              GError **error)
{
    Node *node = lease->node;
    gboolean is_taken = node->governor_holder && node->governor_holder != lease;
    FOR_EACH_KNOB (node->knob_set, state)
        is_taken |= CONTROLS[state->knob->control].kind == VALUE_W && state->holder &&
                    state->holder != lease;
    if (is_taken)
        return error_failed(error, "another job holds this node's caps (wait for it to end)");
    node->governor_holder = lease;

    double value = lease->settings.values[control];
    double least = node->rules.least.values[control], most = node->rules.most.values[control];
    if (most > 0 && value > most)
        return error_failed(error, "the site's cap is %g W", most);
    if (value < least && !rights->is_administrator)
        return error_failed(error, "the site allows no less than %g W", least);
    return node_check_budget(node, control == CONTROL_NODE_CAP ? value : INFINITY, error);
}

static gboolean check_rights(const Node *node, const ClientRights *rights, Control control,
                             GError **error)
{
    if (rights->refusal)
        return error_failed(error, "%s", rights->refusal);
    if (!node->rules.is_allowed[control] && !rights->is_administrator)
        return error_failed(error, "the site does not allow that control");
    if (rights->cpus && control > CONTROL_GOVERNOR)
        return error_failed(
            error, "that acts on other jobs too (ask for the whole node, as with --exclusive)");
    return !node->knob_set->restore_error ||
           error_failed(error,
                        "an earlier setting could not be restored: %s (tell an administrator)",
                        node->knob_set->restore_error);
}

static gboolean take(Lease *lease, const ClientRights *rights, const Request *request,
                     GError **error)
{
    for (Control control = 0; control < N_CONTROLS; control++) {
        double value = request->settings.values[control];
        if (value == 0)
            continue;
        if (!check_rights(lease->node, rights, control, error) ||
            !(control >= CONTROL_NODE_CAP ? take_governor(lease, rights, control, error)
                                          : take_knobs(lease, rights, request, control, error))) {
            g_prefix_error(error, "cannot set %s to %s: ", CONTROLS[control].name,
                           control_format(control, value).text);
            return FALSE;
        }
    }
    return TRUE;
}

Lease *lease_grant(Node *node, const ClientRights *rights, const Request *request, GError **error)
{
    Lease *lease = g_new(Lease, 1);
    node_update_knobs(node);
    *lease = (Lease){
        .node = node, .settings = request->settings, .n_lost_caps = node->knob_set->n_lost_caps};
    node->n_leases++;
    if (take(lease, rights, request, error)) {
        const double *values = lease->settings.values;
        FOR_EACH_KNOB (node->knob_set, state) {
            if (state->holder == lease)
                state->layers[LAYER_JOB] = values[state->knob->control];
        }
        if (node->governor_holder == lease) {
            node->job_budget_w = values[CONTROL_NODE_CAP];
            node->governor.is_proportional = values[CONTROL_PROPORTIONAL] > 0;
        }
        if (node_update(node, error))
            return lease;
        g_prefix_error(error, "cannot apply the settings: ");
    }
    lease_release(lease);
    return NULL;
}

json_t *lease_describe(const Lease *lease)
{
    json_t *settings = json_object();
    for (Control control = 0; control < N_CONTROLS; control++) {
        double requested = lease->settings.values[control];
        double effective = control == CONTROL_NODE_CAP ? lease->node->governor.budget_w : 0;
        FOR_EACH_KNOB (lease->node->knob_set, state) {
            if (state->holder == lease && state->knob->control == control)
                effective = MAX(effective, state->effective);
        }
        if (requested > 0)
            json_object_set_new(settings, CONTROLS[control].key,
                                json_pack("{so so}", "requested",
                                          control_to_json(control, requested), "effective",
                                          control_to_json(control, effective)));
    }
    return json_pack("{so}", "settings", settings);
}

gboolean lease_drop_clock(Lease *lease)
{
    gboolean held_any = FALSE;
    FOR_EACH_KNOB (lease->node->knob_set, state) {
        if (state->holder == lease && state->knob->cpus) {
            state->holder = NULL;
            state->layers[LAYER_JOB] = 0;
            lease->n_knobs--;
            held_any = TRUE;
        }
    }
    node_update(lease->node, NULL);
    return held_any;
}

LeaseOutcome lease_release(Lease *lease)
{
    Node *node = lease->node;
    LeaseOutcome outcome = {0};
    node_update_knobs(node);
    FOR_EACH_KNOB (node->knob_set, state) {
        if (state->holder != lease)
            continue;
        outcome.disturbances = MAX(outcome.disturbances, state->disturbances);
        lease->n_knobs--;
        state->holder = NULL;
        state->layers[LAYER_JOB] = 0;
    }
    outcome.has_lost_knobs = lease->n_knobs > 0;
    if (node->governor_holder == lease) {
        outcome.has_lost_knobs |= node->knob_set->n_lost_caps != lease->n_lost_caps;
        node->governor_holder = NULL;
        node->job_budget_w = 0;
        node->governor.is_proportional = FALSE;
    }
    node->n_leases--;
    g_free(lease);
    node_update(node, NULL);
    return outcome;
}

/* From the top down, in even steps that the device can take. */
static json_t *list_choices(const Knob *knob, double least, double most)
{
    double step = CONTROLS[knob->control].kind == VALUE_MHZ ? 100 : 5;
    step *= MAX(1, ceil((most - least) / step / OFFERED_CHOICES));
    json_t *choices = json_array();
    double previous = INFINITY;
    for (int n = (int)ceil(most / step); n > 0 && previous > least; n--) {
        double choice = knob_round(knob, MIN(most, n * step));
        if (choice >= least && choice < previous)
            json_array_insert_new(choices, 0, json_real(choice));
        previous = choice;
    }
    return choices;
}

static json_t *offer_control(Node *node, const ClientRights *rights, Control control)
{
    g_autoptr(GError) error = NULL;
    FOR_EACH_KNOB (node->knob_set, state) {
        const Knob *knob = state->knob;
        if (knob->control != control ||
            (knob->cpus && !rights_has_cpu(rights, g_array_index(knob->cpus, int, 0))))
            continue;
        if (!check_rights(node, rights, control, &error))
            return json_pack("{ss}", "refusal", error->message);
        double least = 0, most = 0;
        find_bounds(node, rights, state, &least, &most);
        double usual =
            state->layers[LAYER_DEFAULT] > 0 ? state->layers[LAYER_DEFAULT] : state_original(state);
        /* Policies are not offered caps above the machine's own; only an explicit request gets
         * one. */
        if (CONTROLS[control].kind == VALUE_W)
            most = MIN(most, MAX(usual, state_original(state)));
        return json_pack("{sf si so}", "default", knob_round(knob, MIN(usual, most)), "devices",
                         count_knobs(node, control), "choices",
                         list_choices(knob, MAX(least, knob->floor), most));
    }
    return json_pack("{ss++}", "refusal", "this machine has ", CONTROLS[control].absence,
                     " (see 'joulery sensors')");
}

json_t *lease_offer(Node *node, const ClientRights *rights)
{
    json_t *controls = json_object();
    for (Control control = 0; control < CONTROL_NODE_CAP; control++) {
        if (control != CONTROL_GOVERNOR)
            json_object_set_new(controls, CONTROLS[control].name,
                                offer_control(node, rights, control));
    }
    return json_pack("{so ss*}", "controls", controls, "min_gains", node->rules.min_gains);
}
