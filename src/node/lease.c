#include "node/lease.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/flag.h"
#include "node/clock_sampler.h"
#include "node/range.h"

struct Lease {
    Node *node;
    Settings settings;
    int n_knobs;             /* that it should hold */
    guint n_lost_caps;       /* the knob set's count when it was granted */
    int n_whole[N_CONTROLS]; /* how many knobs a control had, where it took them all */
    gboolean is_cap_estimated;
    ClockSampler *clock_sampler; /* NULL unless it sets a CPU's clock */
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

/* `has_all`: the lease holds every knob of this control. */
static gboolean check_knob(const Lease *lease, const ClientRights *rights, KnobState *state,
                           gboolean has_all, GError **error)
{
    const Knob *knob = state->knob;
    double value = lease->settings.values[knob->control];
    if (knob->control == CONTROL_GOVERNOR)
        return knob_round(knob, value) == value ||
               error_failed(error, "this machine's cpufreq driver does not offer it");
    Range own = range_of_knob(lease->node, rights, state);
    if (!has_all && range_switches_boost(&own, value))
        return error_failed(error, "that switches boost, which this kernel can do only for all "
                                   "CPUs (ask for the whole node, or for a lower clock)");
    return TRUE;
}

static Range range_of_lease(const Lease *lease, const ClientRights *rights, Control control)
{
    Range all = {0};
    FOR_EACH_KNOB (lease->node->knob_set, state) {
        if (state->holder == lease && state->knob->control == control)
            range_widen(&all, range_of_knob(lease->node, rights, state));
    }
    return all;
}

static gboolean check_range(const Lease *lease, const ClientRights *rights, Control control,
                            GError **error)
{
    double value = lease->settings.values[control];
    Range all = range_of_lease(lease, rights, control);
    return (value >= all.least && value <= all.most) || range_refuse(&all, error);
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
        state->holder = lease;
        state->disturbances = 0;
        lease->n_knobs++;
        n_taken++;
    }
    if (count_knobs(node, control) == 0)
        return error_failed(error, "this machine has %s (see 'joulery sensors')",
                            CONTROLS[control].absence);
    if (n_taken == 0)
        return error_failed(error, "none of the devices that have it is this job's");
    gboolean has_all = n_taken == count_knobs(node, control);
    lease->n_whole[control] = has_all ? n_taken : 0;
    FOR_EACH_KNOB (node->knob_set, state) {
        if (state->holder == lease && state->knob->control == control &&
            !check_knob(lease, rights, state, has_all, error))
            return FALSE;
    }
    return control == CONTROL_GOVERNOR || check_range(lease, rights, control, error);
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

/* Each knob takes the nearest value in its own range. One that is usually lower than the others is
 * raised only by a value above them all, so a request for the default changes nothing. */
static void set_layers(const Lease *lease, const ClientRights *rights, Control control)
{
    double value = lease->settings.values[control];
    Range all = range_of_lease(lease, rights, control);
    FOR_EACH_KNOB (lease->node->knob_set, state) {
        if (state->holder != lease || state->knob->control != control)
            continue;
        Range own = range_of_knob(lease->node, rights, state);
        double most = value > all.usual ? own.most : MIN(own.most, own.usual);
        state->layers[LAYER_JOB] =
            control == CONTROL_GOVERNOR ? value : MIN(MAX(value, own.least), most);
    }
}

static gboolean holds_clock_of(int cpu, gconstpointer data)
{
    const Lease *lease = data;
    FOR_EACH_KNOB (lease->node->knob_set, state) {
        const Knob *knob = state->knob;
        for (guint i = 0; state->holder == lease && knob->cpus && i < knob->cpus->len; i++) {
            if (g_array_index(knob->cpus, int, i) == cpu)
                return TRUE;
        }
    }
    return FALSE;
}

Lease *lease_grant(Node *node, const ClientRights *rights, const Request *request, GError **error)
{
    Lease *lease = g_new(Lease, 1);
    node_update_knobs(node);
    if (node->n_slurm_clocks == 0)
        knob_set_adopt_hand_limits(node->knob_set);
    *lease = (Lease){
        .node = node, .settings = request->settings, .n_lost_caps = node->knob_set->n_lost_caps};
    node->n_leases++;
    if (take(lease, rights, request, error)) {
        const double *values = lease->settings.values;
        for (Control control = 0; control < CONTROL_NODE_CAP; control++)
            set_layers(lease, rights, control);
        if (node->governor_holder == lease) {
            node->job_budget_w = values[CONTROL_NODE_CAP];
            node->governor.is_proportional = values[CONTROL_PROPORTIONAL] > 0;
        }
        if (node_update(node, error)) {
            lease->is_cap_estimated =
                values[CONTROL_NODE_CAP] > 0 && monitor_is_guessing(node->monitor);
            if (values[CONTROL_FREQ] > 0)
                lease->clock_sampler = clock_sampler_new(node->root, holds_clock_of, lease);
            return lease;
        }
        g_prefix_error(error, "cannot apply the settings: ");
    }
    json_decref(lease_release(lease));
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

json_t *lease_release(Lease *lease)
{
    Node *node = lease->node;
    json_t *flags = json_array();
    int disturbances = 0;
    node_update_knobs(node);
    FOR_EACH_KNOB (node->knob_set, state) {
        if (state->holder != lease)
            continue;
        disturbances = MAX(disturbances, state->disturbances);
        if (state->saved && state->is_guessed && !flag_is_set(flags, FLAG_NOT_RESTORED))
            flag_add(flags, FLAG_NOT_RESTORED,
                     "the firmware or cooling hid any limit that had been set by hand on %s, so "
                     "it went back to %s",
                     state->knob->id, control_format(CONTROL_FREQ, state->original).text);
        lease->n_knobs--;
        state->is_guessed = FALSE;
        state->holder = NULL;
        state->layers[LAYER_JOB] = 0;
    }
    if (lease->n_knobs > 0 ||
        (node->governor_holder == lease && node->knob_set->n_lost_caps != lease->n_lost_caps))
        flag_add(flags, FLAG_SETTING_LOST,
                 "the driver of one of the job's settings went away while the job ran");
    for (Control control = 0; control < N_CONTROLS; control++) {
        if (lease->n_whole[control] > 0 && count_knobs(node, control) > lease->n_whole[control])
            flag_add(flags, FLAG_SETTING_DISTURBED,
                     "a CPU or device came while the job ran, and did not get its %s",
                     CONTROLS[control].name);
    }
    if (lease->is_cap_estimated)
        flag_add(flags, FLAG_CAP_ESTIMATED,
                 "the node's meter averages over a longer time than it had been watched, so at "
                 "first the cap rested on an estimate of what the board, fans and supply draw");
    double delivered_mhz = lease->clock_sampler ? clock_sampler_finish(lease->clock_sampler) : 0;
    if (node->governor_holder == lease) {
        node->governor_holder = NULL;
        node->job_budget_w = 0;
        node->governor.is_proportional = FALSE;
    }
    node->n_leases--;
    g_free(lease);
    node_update(node, NULL);
    return json_pack("{si so so*}", "disturbances", disturbances, "flags", flags, "delivered_mhz",
                     delivered_mhz > 0 ? json_real(delivered_mhz) : NULL);
}

static json_t *offer_control(Node *node, const ClientRights *rights, Control control)
{
    Range all = {0};
    FOR_EACH_KNOB (node->knob_set, state) {
        const Knob *knob = state->knob;
        if (knob->control == control &&
            (!knob->cpus || rights_has_cpu(rights, g_array_index(knob->cpus, int, 0))))
            range_widen(&all, range_to_offer(node, rights, state));
    }
    if (!all.knob)
        return json_pack("{ss++}", "refusal", "this machine has ", CONTROLS[control].absence,
                         " (see 'joulery sensors')");
    g_autoptr(GError) error = NULL;
    if (!check_rights(node, rights, control, &error))
        return json_pack("{ss}", "refusal", error->message);
    return json_pack("{sf si so}", "default", all.usual, "devices", count_knobs(node, control),
                     "choices", range_list_choices(&all, !rights->cpus));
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
