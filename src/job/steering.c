/* Holds a job's settings for as long as it runs, and records what a tag needs to learn from it. */
#include "job/steering.h"

#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include "base/error.h"
#include "base/flag.h"
#include "job/environment.h"
#include "job/launch.h"
#include "job/observer.h"
#include "job/slurm_clock.h"
#include "tags/tag.h"
#include "wire/client.h"

/* A job that ends within this part of its time from the scheduler's limit was ended by that. */
#define NEAR_LIMIT 0.02

typedef struct {
    int daemon;
    const char *sysroot;
    double lost_s; /* when the daemon went away, or 0 */
    gboolean has_lease;
    SlurmClock *clock; /* where there is no daemon */
} Steered;

gboolean steering_parse_varied(const char *name, Control *control, GError **error)
{
    *control = name ? control_named(name) : CONTROL_FREQ;
    return (*control < CONTROL_NODE_CAP && *control != CONTROL_GOVERNOR) ||
           error_input(error, "--vary: cannot vary '%s' (see --help)", name);
}

json_t *steering_find_offer(const json_t *offers, Control control, GError **error)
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

json_t *steering_ask_offer(int daemon, Control control, GError **error)
{
    Request request = request_new(REQUEST_DESCRIBE);
    g_autoptr(json_t) offers = daemon_ask(daemon, &request, error);
    return offers ? steering_find_offer(offers, control, error) : NULL;
}

/* The same for every rank of a launch, so that all nodes make the same choice. */
static char *size_of_job(const JobOptions *options)
{
    Launch launch;
    if (launch_detect(&launch))
        return g_strdup_printf("%d ranks, %d threads each", launch.world_size,
                               environment_number("OMP_NUM_THREADS", 1));
    cpu_set_t allowed;
    int cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                   : (int)g_get_num_processors();
    cpus = environment_number("OMP_NUM_THREADS", cpus);
    g_auto(GStrv) nodes = options->this_node ? NULL : launch_allocated_nodes();
    return nodes && g_strv_length(nodes) > 1
               ? g_strdup_printf("%u nodes, %d CPUs each", g_strv_length(nodes), cpus)
               : g_strdup_printf("%d CPUs", cpus);
}

void steering_follow_policy(const Steering *steering, const char *store, const char *tag,
                            json_t *offer, json_t *record, Settings *settings)
{
    g_auto(TagScope) scope = {json_get_string(record, "node_type", ""),
                              json_get_string(json_object_get(record, "workload"), "size", ""),
                              steering->varied, *settings};
    tag_scope_take_offer(&scope, offer);
    Policy policy = steering->policy;
    policy_parse_gains(&policy, "", json_get_string(offer, "min_gains", ""), tag_scope_kind(&scope),
                       NULL);

    g_autoptr(json_t) runs = tag_load_runs(store, tag);
    g_auto(Advice) advice = tag_advise(store, runs, &scope, &policy);
    settings->values[steering->varied] = advice.pick;

    json_t *choice = json_pack("{ss ss ss so*}", "name", policy_name(policy.kind), "control",
                               CONTROLS[steering->varied].name, "reason", advice.reason,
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

static Request make_request(const Steering *steering, const Settings *settings)
{
    Request request = request_new(REQUEST_APPLY);
    request.settings = *settings;
    for (guint i = 0; steering->cpus && i < steering->cpus->len; i++)
        request_add_cpu(&request, g_array_index(steering->cpus, int, i));
    /* The ranks of a launch each see a GPU of their own, and one lease is for them all. */
    request.has_gpus = !launch_detect(&(Launch){0});
    return request;
}

static void name_gpus(Request *request, const GPtrArray *gpus)
{
    g_autofree char *given = gpus_name_given(gpus, environ);
    request->has_gpus = request->has_gpus && given;
    g_strlcpy(request->gpus, given ? given : "", sizeof request->gpus);
}

/* Slurm can set the clock of all of a job's CPUs, and nothing else. */
static gboolean slurm_could_do(const Steering *steering)
{
    Settings rest = steering->settings;
    rest.values[CONTROL_FREQ] = 0;
    return launch_job_id() && settings_are_empty(&rest) && !steering->cpus &&
           (steering->policy.kind == POLICY_NONE || steering->varied == CONTROL_FREQ);
}

static gboolean take_lease(const Recording *recording, Steered *steered, GError **error)
{
    const Steering *steering = &recording->options->steering;
    Settings settings = steering->settings;
    Sysroot *root = recording->sensors->root;
    gboolean has_slurm = slurm_could_do(steering);
    steered->daemon = daemon_connect_or_start(steered->sysroot, has_slurm ? NULL : error);
    if (steered->daemon < 0 && !has_slurm) {
        g_prefix_error(error, "cannot change the machine's settings: ");
        return FALSE;
    }
    if (steering->policy.kind != POLICY_NONE) {
        g_autoptr(json_t) offer =
            steered->daemon < 0 ? slurm_clock_offer(root, error)
                                : steering_ask_offer(steered->daemon, steering->varied, error);
        if (!offer)
            return FALSE;
        steering_follow_policy(steering, recording->options->store,
                               json_get_string(recording->record, "tag", ""), offer,
                               recording->record, &settings);
    }
    if (steered->daemon < 0) {
        steered->clock = slurm_clock_hold(root, settings.values[CONTROL_FREQ],
                                          recording->options->this_node, recording->record, error);
        if (!steered->clock)
            g_prefix_error(error, "cannot set the clock without jouleryd: ");
        return steered->clock != NULL;
    }
    Request request = make_request(steering, &settings);
    name_gpus(&request, recording->sensors->gpus);
    g_autoptr(json_t) reply = daemon_ask(steered->daemon, &request, error);
    steered->has_lease = reply && json_object_update(recording->record, reply) == 0;
    return steered->has_lease;
}

static gpointer steering_open(const Recording *recording, json_t *handout)
{
    const Steering *steering = &recording->options->steering;
    Steered *steered = g_new(Steered, 1);
    *steered = (Steered){-1, sysroot_folder(recording->sensors->root)};
    if (json_object_get(recording->record, "tag") &&
        !json_object_get(recording->record, "workload")) {
        g_autofree char *size = size_of_job(recording->options);
        json_object_set_new(recording->record, "workload", json_pack("{ss}", "size", size));
    }
    g_autoptr(GError) error = NULL;
    if ((steering->policy.kind != POLICY_NONE || !settings_are_empty(&steering->settings)) &&
        !take_lease(recording, steered, &error))
        json_object_set_new(handout, "refusal", json_text(error->message));
    if (steered->clock)
        json_object_set_new(handout, "cpu_freq", json_string(slurm_clock_request(steered->clock)));
    return steered;
}

static gboolean steering_prepare(G_GNUC_UNUSED const JobOptions *options, const json_t *handout,
                                 GStrv *environment, GError **error)
{
    const char *refusal = json_get_string(handout, "refusal", NULL);
    /* A step without a request of its own would be given the site's default governor. */
    const char *request = json_get_string(handout, "cpu_freq", NULL);
    if (request)
        *environment = g_environ_setenv(*environment, "SLURM_CPU_FREQ_REQ", request, TRUE);
    return !refusal || error_failed(error, "%s", refusal);
}

/* If both of a private daemon's processes were killed, starting another undoes what they left. */
static void lose_daemon(Steered *steered, double time_s)
{
    close(steered->daemon);
    steered->lost_s = MAX(time_s, 1e-6);
    steered->daemon = daemon_connect_or_start(steered->sysroot, NULL);
}

static void steering_flush(gpointer state, const Recording *recording, int64_t now_ns)
{
    Steered *steered = state;
    if (steered->daemon >= 0 && steered->lost_s == 0 &&
        poll(&(struct pollfd){steered->daemon, POLLIN}, 1, 0) > 0)
        lose_daemon(steered, ns_to_s(now_ns - recording->start_ns));
}

static void end_lease(Steered *steered, json_t *record)
{
    json_t *flags = json_object_get(record, "flags");
    Request request = request_new(REQUEST_RELEASE);
    g_autoptr(json_t) reply =
        steered->lost_s > 0 ? NULL : daemon_ask(steered->daemon, &request, NULL);
    if (!reply && steered->lost_s == 0)
        lose_daemon(steered, json_get_number(record, "time_s"));
    if (!reply)
        flag_add(flags, "setting-lost",
                 "jouleryd ended, so from about %s the job ran at the machine's own settings",
                 quantity_format(steered->lost_s, UNIT_S).text);
    if (json_get_number(reply, "disturbances") > 0)
        flag_add(flags, "setting-disturbed",
                 "something else changed the settings %.0f times (tuned, thermald, --cpu-freq or "
                 "the BMC?)",
                 json_get_number(reply, "disturbances"));
    if (json_object_get(reply, "damage"))
        flag_add(flags, "not-restored", "%s; tell an administrator",
                 json_get_string(reply, "damage", ""));
}

double steering_unmetered_w(const MachineFacts *machine, const json_t *record)
{
    if (json_object_get(json_object_get(record, "components"), "other"))
        return 0;
    NodeModel model = node_model_for(machine);
    double capacity_s = json_get_number(record, "time_s") * machine->cpus;
    return power_curve_at(
        &model.rest, capacity_s > 0 ? MIN(1, json_get_number(record, "cpu_s") / capacity_s) : 0);
}

static void describe_workload(const Recording *recording, json_t *workload)
{
    double time_s = json_get_number(recording->record, "time_s");
    json_object_set_new(
        workload, "unmetered_w",
        json_real(steering_unmetered_w(&recording->sensors->machine, recording->record)));
    double limit_s = environment_number("SLURM_JOB_END_TIME", 0);
    if (limit_s > 0 && limit_s - (double)g_get_real_time() / 1e6 < NEAR_LIMIT * time_s)
        json_object_set(workload, "hit_limit", json_true());
}

static void steering_finish(gpointer state, const Recording *recording)
{
    json_t *workload = json_object_get(recording->record, "workload");
    Steered *steered = state;
    if (steered->has_lease)
        end_lease(steered, recording->record);
    if (steered->clock)
        slurm_clock_release(g_steal_pointer(&steered->clock),
                            json_object_get(recording->record, "flags"));
    if (workload)
        describe_workload(recording, workload);
}

static void steering_close(gpointer state)
{
    Steered *steered = state;
    if (steered->daemon >= 0)
        close(steered->daemon);
    if (steered->clock)
        slurm_clock_release(steered->clock, NULL);
    g_free(steered);
}

const Observer STEERING_OBSERVER = {
    .open = steering_open,
    .prepare = steering_prepare,
    .flush = steering_flush,
    .finish = steering_finish,
    .close = steering_close,
};
