#include "meter/usage/usage.h"

#include <string.h>

#include "base/environment.h"
#include "base/flag.h"
#include "base/quantity.h"
#include "meter/usage/cgroup.h"
#include "meter/usage/job_share.h"
#include "meter/usage/launch.h"
#include "meter/usage/other_runs.h"
#include "meter/usage/remote_nodes.h"
#include "meter/usage/slurm_steps.h"
#include "meter/usage/task_clocks.h"

/* CPU time that may have been missed in less than this part of a run is not worth a flag. */
#define NOTABLE_PART 0.1

typedef struct {
    pid_t pid;
    gboolean has_ended;
    ResourceUse first, latest;
    gboolean is_counted; /* itself, besides its descendants */
} RootProcess;

struct JobUsage {
    Sensors *sensors;
    Cgroups *cgroups;
    SlurmSteps *steps; /* may be NULL */
    GArray *roots;
    GPtrArray *environments;
    GHashTable *pids, *noted_pids;
    guint n_container_clients;
    gboolean is_scheduled, has_srun;
    RemoteNodes remote;

    double since_s, counted_io_bytes;
    ResourceUse spent;
    JobShare job_share;
    OtherRuns *other_runs; /* from the first root on */

    /* CPU time in the job's cgroup or Slurm steps beyond that of its descendants: all of it, as
     * last counted, and the part that is this run's. */
    double beyond_s, own_beyond_s;

    /* From when a process was seen to ignore SIGCHLD. */
    gboolean discards_cpu_time, has_tried_clocks;
    TaskClocks *clocks;
    double clocks_base_s;
    double counted_s, unwatched_s; /* when the last count was, and how long before the clocks */
};

/* A limit on any other group may be that of all jobs together, such as one on slurmd's service. So
 * it gives way to what Slurm says. */
static gboolean has_allocation_in_cgroup(const JobUsage *usage)
{
    return cgroups_cpus(usage->cgroups) > 0 &&
           (cgroups_limit_is_the_jobs(usage->cgroups) || !g_getenv("SLURM_CPUS_ON_NODE"));
}

static double allocated_cpus(const JobUsage *usage)
{
    return has_allocation_in_cgroup(usage) ? cgroups_cpus(usage->cgroups)
                                           : environment_number("SLURM_CPUS_ON_NODE", 0);
}

JobUsage *job_usage_new(Sensors *sensors, char *const *command, gboolean is_launch)
{
    JobUsage *usage = g_new0(JobUsage, 1);
    usage->sensors = sensors;
    gboolean step_only = is_launch || !remote_nodes_is_launcher(command[0]);
    usage->cgroups = cgroups_open(sensors->root, sensors->machine.cpus, step_only);
    if (g_strcmp0(cgroups_kind(usage->cgroups), "scheduler") != 0 &&
        (!step_only || environment_number("SLURM_STEP_ID", -1) < 0))
        usage->steps = slurm_steps_open();
    usage->roots = g_array_new(FALSE, FALSE, sizeof(RootProcess));
    usage->environments = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    usage->pids = g_hash_table_new(NULL, NULL);
    usage->noted_pids = g_hash_table_new(NULL, NULL);
    usage->since_s = ns_to_s(clock_now_ns() - 10 * NS_PER_MS);
    usage->is_scheduled =
        g_getenv("SLURM_CPUS_ON_NODE") || g_strcmp0(cgroups_kind(usage->cgroups), "scheduler") == 0;
    usage->remote.nodes = json_object();
    remote_nodes_add_command(&usage->remote, command);

    usage->job_share = job_share_new(sensors);
    Share *share = &usage->job_share.share;
    share->allocated_cpus = allocated_cpus(usage);
    /* In a container, sensors measure the whole host; the model covers only the container. */
    const MachineFacts *machine = &sensors->machine;
    if (machine->host_cpus > machine->cpus && channels_have_sensor(sensors->channels, "cpu")) {
        share->cpus = machine->host_cpus;
        share->others_are_unseen = TRUE;
        if (share->allocated_cpus == 0)
            share->allocated_cpus = machine->cpus;
    }
    return usage;
}

void job_usage_free(JobUsage *usage)
{
    cgroups_close(usage->cgroups);
    g_clear_pointer(&usage->steps, slurm_steps_close);
    g_array_unref(usage->roots);
    g_ptr_array_unref(usage->environments);
    g_hash_table_unref(usage->pids);
    g_hash_table_unref(usage->noted_pids);
    json_decref(usage->remote.nodes);
    job_share_clear(&usage->job_share);
    g_clear_pointer(&usage->other_runs, other_runs_leave);
    g_clear_pointer(&usage->clocks, task_clocks_close);
    g_free(usage);
}

static const char *allocation_name(const JobUsage *usage)
{
    if (has_allocation_in_cgroup(usage))
        return cgroups_allocation(usage->cgroups);
    return launch_job_id() ? launch_job_id() : "";
}

void job_usage_add_root(JobUsage *usage, pid_t root, json_t *variables)
{
    ResourceUse before = descendants_use(root, TRUE, NULL, NULL);
    g_array_append_val(usage->roots,
                       ((RootProcess){.pid = root, .first = before, .latest = before}));
    g_ptr_array_add(usage->environments, environment_from_json(variables));
    if (!usage->other_runs) {
        MeasuredJob job = {usage->environments, usage->pids, usage->is_scheduled};
        usage->other_runs = other_runs_join(usage->sensors->root, root, allocation_name(usage),
                                            usage->job_share.share.allocated_cpus,
                                            job_share_first_gpus(&usage->job_share, &job));
    }
}

static double own_cpu_s(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? ns_to_s(clock_read_ns(clock)) : 0;
}

void job_usage_add_process(JobUsage *usage, pid_t pid, json_t *variables)
{
    job_usage_add_root(usage, pid, variables);
    RootProcess *root = &g_array_index(usage->roots, RootProcess, usage->roots->len - 1);
    root->is_counted = TRUE;
    root->first.cpu_s += own_cpu_s(pid);
}

void job_usage_end_root(JobUsage *usage, pid_t root, const ResourceUse *spent)
{
    for (guint i = 0; i < usage->roots->len; i++) {
        RootProcess *entry = &g_array_index(usage->roots, RootProcess, i);
        if (entry->pid == root && !entry->has_ended) {
            entry->has_ended = TRUE;
            entry->latest = spent ? *spent : entry->latest;
        }
    }
}

static void note_process(pid_t pid, const ProcessStatus *status, gpointer data)
{
    JobUsage *usage = data;
    const char *name = status->name;
    usage->discards_cpu_time |= status->ignores_sigchld;
    g_hash_table_add(usage->pids, GINT_TO_POINTER(pid));
    gboolean is_docker = strcmp(name, "docker") == 0;
    if ((!is_docker && !remote_nodes_is_launcher(name)) ||
        !g_hash_table_add(usage->noted_pids, GINT_TO_POINTER(pid)))
        return;

    g_auto(GStrv) arguments = process_arguments(pid);
    usage->n_container_clients += is_docker && g_strv_contains((const char **)arguments, "run");
    usage->has_srun |= strcmp(name, "srun") == 0;
    /* A launcher that is a script has its interpreter in front. */
    if (arguments[0])
        remote_nodes_add_command(&usage->remote,
                                 arguments + !remote_nodes_is_launcher(arguments[0]));
}

/* The descendants' CPU time, given what /proc has of it. That misses the children of a process that
 * ignores SIGCHLD, so from then on the kernel's event is used as well. */
static double with_discarded_time(JobUsage *usage, double cpu_s)
{
    double now_s = ns_to_s(clock_now_ns());
    if (usage->discards_cpu_time && !usage->has_tried_clocks) {
        usage->has_tried_clocks = TRUE;
        usage->clocks = task_clocks_open(usage->pids);
        usage->clocks_base_s = cpu_s;
        usage->unwatched_s = now_s - MAX(usage->counted_s, usage->since_s);
    }
    usage->counted_s = now_s;
    return usage->clocks ? MAX(cpu_s, usage->clocks_base_s + task_clocks_cpu_s(usage->clocks))
                         : cpu_s;
}

/* The job's cgroup and Slurm's other steps hold tasks that are not our descendants, such as srun's.
 * When other runs share the allocation, those may be their tasks instead. They then count only for
 * a run of srun, and in part. */
static double cpu_s_beyond_descendants(JobUsage *usage, double descendants_s)
{
    double steps_s = usage->steps ? slurm_steps_cpu_s(usage->steps, note_process, usage) : 0;
    double beyond_s = MAX(steps_s, cgroups_cpu_s(usage->cgroups) - descendants_s);
    double ceded = usage->job_share.share.neighbours.ceded;
    double part = ceded == 0 || usage->has_srun ? 1 - ceded : 0;
    usage->own_beyond_s = MAX(0, usage->own_beyond_s + part * (beyond_s - usage->beyond_s));
    usage->beyond_s = beyond_s;
    return usage->own_beyond_s;
}

void job_usage_count(JobUsage *usage)
{
    Load *load = &usage->sensors->load;
    gboolean with_io = load->io_bytes > usage->counted_io_bytes;
    usage->counted_io_bytes = load->io_bytes;
    g_hash_table_remove_all(usage->pids);
    if (usage->other_runs)
        usage->job_share.share.neighbours =
            other_runs_take_means(usage->other_runs, clock_now_ns());

    ResourceUse spent = {0};
    for (guint i = 0; i < usage->roots->len; i++) {
        RootProcess *root = &g_array_index(usage->roots, RootProcess, i);
        if (!root->has_ended) {
            ResourceUse now = descendants_use(root->pid, with_io, note_process, usage);
            if (root->is_counted) {
                now.cpu_s = MAX(now.cpu_s + own_cpu_s(root->pid), root->first.cpu_s);
                g_hash_table_add(usage->pids, GINT_TO_POINTER(root->pid));
            }
            root->latest = (ResourceUse){now.cpu_s, MAX(now.io_bytes, root->latest.io_bytes)};
        }
        spent.cpu_s += root->latest.cpu_s - root->first.cpu_s;
        spent.io_bytes += root->latest.io_bytes - root->first.io_bytes;
    }
    spent.cpu_s = with_discarded_time(usage, spent.cpu_s);
    spent.cpu_s += cpu_s_beyond_descendants(usage, spent.cpu_s);
    spent.cpu_s +=
        cgroups_containers_cpu_s(usage->cgroups, usage->n_container_clients, usage->since_s);
    if (usage->discards_cpu_time)
        spent.cpu_s = MAX(spent.cpu_s, usage->spent.cpu_s);
    usage->spent = spent;
    load->job_s = MAX(load->job_s, spent.cpu_s);
}

void job_usage_poll(JobUsage *usage, int64_t now_ns)
{
    if (usage->steps)
        slurm_steps_poll(usage->steps, now_ns);
    if (usage->other_runs)
        other_runs_poll(usage->other_runs, now_ns);
}

double job_usage_cpu_s(const JobUsage *usage)
{
    return usage->spent.cpu_s;
}

GHashTable *job_usage_pids(const JobUsage *usage)
{
    return usage->pids;
}

void job_usage_weigh(JobUsage *usage, Meter *meter, int64_t start_ns, int64_t now_ns,
                     double *weights)
{
    Sensors *sensors = usage->sensors;
    Use use = {.elapsed_s = ns_to_s(now_ns - start_ns),
               .machine_cpu_s = load_cpu_s(&sensors->load, now_ns),
               .job_cpu_s = sensors->load.job_s,
               .machine_io_bytes = sensors->load.io_bytes,
               .job_io_bytes = usage->spent.io_bytes};
    MeasuredJob job = {usage->environments, usage->pids, usage->is_scheduled};
    job_share_weigh(&usage->job_share, &job, &use, meter, now_ns, weights);
    if (usage->other_runs)
        other_runs_set_gpus(usage->other_runs, usage->job_share.gpus);
}

void job_usage_describe(const JobUsage *usage, json_t *record)
{
    const Share *share = &usage->job_share.share;
    json_object_set_new(record, "cpu_s", json_real(usage->spent.cpu_s));
    if (share->allocated_cpus > 0)
        json_object_set_new(record, "allocated_cpus", json_real(share->allocated_cpus));
    if (cgroups_kind(usage->cgroups))
        json_object_set_new(record, "cgroup", json_string(cgroups_kind(usage->cgroups)));
    remote_nodes_describe(&usage->remote, record);
}

void job_usage_flag(const JobUsage *usage, json_t *flags)
{
    const Share *share = &usage->job_share.share;
    if (usage->job_share.has_hidden_gpus)
        flag_add(flags, FLAG_HIDDEN_GPUS, HIDDEN_GPUS_MESSAGE);
    if (usage->discards_cpu_time && !usage->clocks && !cgroups_kind(usage->cgroups))
        flag_add(flags, FLAG_TASKS_UNSEEN,
                 "a process of the job ignores SIGCHLD, so its children's CPU time is missed; "
                 "kernel.perf_event_paranoid=2 would let joulery count it");
    else if (usage->unwatched_s > NOTABLE_PART * (usage->counted_s - usage->since_s) &&
             !cgroups_kind(usage->cgroups))
        flag_add(flags, FLAG_TASKS_UNSEEN,
                 "a process of the job began to ignore SIGCHLD, and children that ended in the "
                 "next %s or less are missed",
                 quantity_format(usage->unwatched_s, UNIT_S).text);
    if (usage->has_srun && usage->is_scheduled && !cgroups_kind(usage->cgroups) && !usage->steps &&
        share->allocated_cpus < share->cpus)
        flag_add(flags, FLAG_TASKS_UNSEEN,
                 "this Slurm has no cgroups, so the share misses srun's tasks; put 'joulery run' "
                 "after srun");
}
