/* Holds a job's settings for as long as it runs, and records what a tag needs to learn from it. */
#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/error.h"
#include "base/flag.h"
#include "base/protocol/client.h"
#include "job/observer.h"
#include "job/slurm/cpu_freq.h"
#include "meter/usage/launch.h"
#include "plan/tags/job_settings.h"
#include "runs/store/figures.h"
#include "runs/store/record.h"

/* A job that ends this close to the scheduler's time limit, as a part of its own time, is taken
 * to have hit the limit. */
#define NEAR_LIMIT 0.02

typedef struct {
    int daemon;
    const char *sysroot;
    double lost_s; /* when the daemon went away, or 0 */
    gboolean has_lease;
    SlurmClock *clock; /* where there is no daemon */
} HeldSettings;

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

static Request make_request(const JobSettings *job_settings, const Settings *settings)
{
    Request request = request_new(REQUEST_APPLY);
    request.settings = *settings;
    for (guint i = 0; job_settings->cpus && i < job_settings->cpus->len; i++)
        request_add_cpu(&request, g_array_index(job_settings->cpus, int, i));
    /* The ranks of a launch each see a GPU of their own, and one lease is for them all. */
    request.has_gpus = !launch_detect(&(Launch){0});
    return request;
}

static gboolean name_gpus(Request *request, const GPtrArray *gpus, GError **error)
{
    const double *values = request->settings.values;
    if (request->has_gpus && (values[CONTROL_GPU_CAP] > 0 || values[CONTROL_GPU_FREQ] > 0) &&
        gpus_numbers_are_unclear(gpus, environ))
        return error_input(error,
                           "cannot tell which GPUs to set: they are unlike, so CUDA's numbers "
                           "may not follow the bus (name them by UUID in CUDA_VISIBLE_DEVICES, "
                           "or set CUDA_DEVICE_ORDER=PCI_BUS_ID)");
    g_autofree char *given = gpus_name_given(gpus, environ, FALSE);
    request->has_gpus = request->has_gpus && given;
    g_strlcpy(request->gpus, given ? given : "", sizeof request->gpus);
    return TRUE;
}

/* Slurm can set the clock of all of a job's CPUs, and nothing else. */
static gboolean slurm_could_do(const JobSettings *job_settings)
{
    Settings rest = job_settings->settings;
    rest.values[CONTROL_FREQ] = 0;
    return launch_job_id() && settings_are_empty(&rest) && !job_settings->cpus &&
           (job_settings->policy.kind == POLICY_NONE || job_settings->varied == CONTROL_FREQ);
}

static gboolean take_lease(const Recording *recording, HeldSettings *held, GError **error)
{
    const JobSettings *job_settings = &recording->options->job_settings;
    Settings settings = job_settings->settings;
    Sysroot *root = recording->sensors->root;
    gboolean has_slurm = slurm_could_do(job_settings);
    held->daemon = daemon_connect_or_start(held->sysroot, has_slurm ? NULL : error);
    if (held->daemon < 0 && !has_slurm) {
        g_prefix_error(error, "cannot change the machine's settings: ");
        return FALSE;
    }
    if (job_settings->policy.kind != POLICY_NONE) {
        g_autoptr(json_t) offer =
            held->daemon < 0 ? slurm_clock_offer(root, error)
                             : job_settings_ask_offer(held->daemon, job_settings->varied, error);
        if (!offer)
            return FALSE;
        job_settings_follow_policy(job_settings, recording->options->store,
                                   json_get_string(recording->record, "tag", ""), offer,
                                   recording->record, &settings);
    }
    if (held->daemon < 0) {
        held->clock = slurm_clock_hold(root, settings.values[CONTROL_FREQ],
                                       recording->options->this_node, recording->record, error);
        if (!held->clock)
            g_prefix_error(error, "cannot set the clock without jouleryd: ");
        return held->clock != NULL;
    }
    Request request = make_request(job_settings, &settings);
    if (!name_gpus(&request, recording->sensors->gpus, error))
        return FALSE;
    g_autoptr(json_t) reply = daemon_ask(held->daemon, &request, error);
    held->has_lease = reply && json_object_update(recording->record, reply) == 0;
    return held->has_lease;
}

static gpointer job_settings_open(const Recording *recording, json_t *handout)
{
    const JobSettings *job_settings = &recording->options->job_settings;
    HeldSettings *held = g_new(HeldSettings, 1);
    *held = (HeldSettings){.daemon = -1, .sysroot = sysroot_folder(recording->sensors->root)};
    if (json_object_get(recording->record, "tag") &&
        !json_object_get(recording->record, "workload")) {
        g_autofree char *size = size_of_job(recording->options);
        json_object_set_new(recording->record, "workload", json_pack("{ss}", "size", size));
    }
    g_autoptr(GError) error = NULL;
    if ((job_settings->policy.kind != POLICY_NONE ||
         !settings_are_empty(&job_settings->settings)) &&
        !take_lease(recording, held, &error))
        json_object_set_new(handout, "refusal", json_text(error->message));
    if (held->clock)
        json_object_set_new(handout, "cpu_freq", json_string(slurm_clock_request(held->clock)));
    return held;
}

static gboolean job_settings_prepare(G_GNUC_UNUSED const JobOptions *options, const json_t *handout,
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
static void lose_daemon(HeldSettings *held, double time_s)
{
    close(held->daemon);
    held->lost_s = MAX(time_s, 1e-6);
    held->daemon = daemon_connect_or_start(held->sysroot, NULL);
}

static void job_settings_flush(gpointer state, const Recording *recording, int64_t now_ns)
{
    HeldSettings *held = state;
    if (held->daemon >= 0 && held->lost_s == 0 &&
        poll(&(struct pollfd){held->daemon, POLLIN}, 1, 0) > 0)
        lose_daemon(held, ns_to_s(now_ns - recording->start_ns));
}

static void end_lease(HeldSettings *held, json_t *record)
{
    json_t *flags = json_object_get(record, "flags");
    Request request = request_new(REQUEST_RELEASE);
    g_autoptr(json_t) reply = held->lost_s > 0 ? NULL : daemon_ask(held->daemon, &request, NULL);
    if (!reply && held->lost_s == 0)
        lose_daemon(held, figures_read(record).time_s);
    if (!reply)
        flag_add(flags, FLAG_SETTING_LOST,
                 "jouleryd ended, so from about %s the job ran at the machine's own settings",
                 quantity_format(held->lost_s, UNIT_S).text);
    json_array_extend(flags, json_object_get(reply, "flags"));
    json_object_set(record, "delivered_mhz", json_object_get(reply, "delivered_mhz"));
    if (json_get_number(reply, "disturbances") > 0)
        flag_add(flags, FLAG_SETTING_DISTURBED,
                 "something else changed the settings %.0f times (tuned, thermald, --cpu-freq or "
                 "the BMC?)",
                 json_get_number(reply, "disturbances"));
    if (json_object_get(reply, "damage"))
        flag_add(flags, FLAG_NOT_RESTORED, "%s; tell an administrator",
                 json_get_string(reply, "damage", ""));
}

static void describe_workload(const Recording *recording, json_t *workload)
{
    double time_s = figures_read(recording->record).time_s;
    json_object_set_new(
        workload, "unmetered_w",
        json_real(record_unmetered_w(&recording->sensors->machine, recording->record)));
    double limit_s = environment_number("SLURM_JOB_END_TIME", 0);
    if (limit_s > 0 && limit_s - (double)g_get_real_time() / 1e6 < NEAR_LIMIT * time_s)
        json_object_set(workload, "hit_limit", json_true());
}

static void job_settings_finish(gpointer state, const Recording *recording)
{
    json_t *workload = json_object_get(recording->record, "workload");
    HeldSettings *held = state;
    if (held->has_lease)
        end_lease(held, recording->record);
    if (held->clock)
        slurm_clock_release(g_steal_pointer(&held->clock),
                            json_object_get(recording->record, "flags"));
    if (workload)
        describe_workload(recording, workload);
}

static void job_settings_close(gpointer state)
{
    HeldSettings *held = state;
    if (held->daemon >= 0)
        close(held->daemon);
    if (held->clock)
        slurm_clock_release(held->clock, NULL);
    g_free(held);
}

const Observer SETTINGS_OBSERVER = {
    .open = job_settings_open,
    .prepare = job_settings_prepare,
    .flush = job_settings_flush,
    .finish = job_settings_finish,
    .close = job_settings_close,
};
