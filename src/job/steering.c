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
#include "tags/tag.h"
#include "wire/client.h"

/* A job that ends within this part of its time from the scheduler's limit was ended by that. */
#define NEAR_LIMIT 0.02

typedef struct {
    int daemon;
    const char *sysroot;
    double lost_s; /* when the daemon went away, or 0 */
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
static char *size_of_job(void)
{
    Launch launch;
    if (launch_detect(&launch))
        return g_strdup_printf("%d ranks, %d threads each", launch.world_size,
                               environment_number("OMP_NUM_THREADS", 1));
    cpu_set_t allowed;
    int cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                   : (int)g_get_num_processors();
    return g_strdup_printf("%d CPUs", environment_number("OMP_NUM_THREADS", cpus));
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

static gboolean take_lease(const Recording *recording, Steered *steered, GError **error)
{
    const Steering *steering = &recording->options->steering;
    Settings settings = steering->settings;
    if ((steered->daemon = daemon_connect_or_start(steered->sysroot, error)) < 0) {
        g_prefix_error(error, "cannot change the machine's settings: ");
        return FALSE;
    }
    if (steering->policy.kind != POLICY_NONE) {
        g_autoptr(json_t) offer = steering_ask_offer(steered->daemon, steering->varied, error);
        if (!offer)
            return FALSE;
        steering_follow_policy(steering, recording->options->store,
                               json_get_string(recording->record, "tag", ""), offer,
                               recording->record, &settings);
    }
    Request request = make_request(steering, &settings);
    name_gpus(&request, recording->sensors->gpus);
    g_autoptr(json_t) reply = daemon_ask(steered->daemon, &request, error);
    return reply && json_object_update(recording->record, reply) == 0;
}

static gpointer steering_open(const Recording *recording, json_t *handout)
{
    const Steering *steering = &recording->options->steering;
    Steered *steered = g_new(Steered, 1);
    *steered = (Steered){-1, sysroot_folder(recording->sensors->root)};
    if (json_object_get(recording->record, "tag")) {
        g_autofree char *size = size_of_job();
        json_object_set_new(recording->record, "workload", json_pack("{ss}", "size", size));
    }
    g_autoptr(GError) error = NULL;
    if ((steering->policy.kind != POLICY_NONE || !settings_are_empty(&steering->settings)) &&
        !take_lease(recording, steered, &error))
        json_object_set_new(handout, "refusal", json_text(error->message));
    return steered;
}

static gboolean steering_prepare(G_GNUC_UNUSED const JobOptions *options, const json_t *handout,
                                 G_GNUC_UNUSED GStrv *environment, GError **error)
{
    const char *refusal = json_get_string(handout, "refusal", NULL);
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
    if (json_object_get(recording->record, "settings"))
        end_lease(state, recording->record);
    if (workload)
        describe_workload(recording, workload);
}

static void steering_close(gpointer state)
{
    Steered *steered = state;
    if (steered->daemon >= 0)
        close(steered->daemon);
    g_free(steered);
}

const Observer STEERING_OBSERVER = {
    .open = steering_open,
    .prepare = steering_prepare,
    .flush = steering_flush,
    .finish = steering_finish,
    .close = steering_close,
};
