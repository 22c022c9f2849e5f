#include "node/node_job.h"

#include <string.h>

#include "base/boot_id.h"
#include "meter/usage/launch.h"
#include "node/spool.h"
#include "runs/store/record.h"
#include "runs/store/sampling.h"

/* A job of very many steps has its later ones added up in one row. */
#define MAX_STEP_ROWS 200

typedef struct {
    char name[STEP_NAME_SIZE];
    pid_t pid;
    int64_t start_ns;
    double start_j;
    ResourceUse spent;
} JobStep;

/* The job's use is as its steps were last counted. */
static Use use_so_far(const NodeJob *job, Sensors *sensors, int64_t now_ns)
{
    Use use = {.elapsed_s = ns_to_s(now_ns),
               .machine_cpu_s = load_cpu_s(&sensors->load, now_ns),
               .job_cpu_s = job->ended.cpu_s,
               .machine_io_bytes = sensors->load.io_bytes,
               .job_io_bytes = job->ended.io_bytes};
    for (guint i = 0; i < job->steps->len; i++) {
        use.job_cpu_s += g_array_index(job->steps, JobStep, i).spent.cpu_s;
        use.job_io_bytes += g_array_index(job->steps, JobStep, i).spent.io_bytes;
    }
    return use;
}

json_t *node_job_description(const json_t *record)
{
    static const char *const kept[] = {"job_id", "uid",     "wishes",        "part",
                                       "gpus",   "attempt", "expected_nodes"};
    json_t *description = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        json_object_set(description, kept[i], json_object_get(record, kept[i]));
    return description;
}

/* Until then, `job->record` holds the first members of the record. */
void node_job_begin_record(NodeJob *job, Monitor *monitor, const char *spool)
{
    Sensors *sensors = monitor_sensors(monitor);
    int64_t now_ns = monitor_sampled_ns(monitor);
    g_autoptr(json_t) description = job->record;
    job->record = record_new(launch_node_name(), NULL,
                             g_get_real_time() - (clock_now_ns() - now_ns) / NS_PER_US);
    job->meter = meter_new(sensors->channels, now_ns);
    job->start_ns = job->row_due_ns = now_ns;
    job->job_share = job_share_new(sensors);
    job->base = use_so_far(job, sensors, now_ns);
    json_object_update(job->record, description);
    json_object_set_new(job->record, "start_boottime_us", json_integer(now_ns / NS_PER_US));
    json_object_set_new(job->record, "boot_id", json_string(boot_id()));
    json_object_set_new(job->record, "regions", json_array());
    sensors_describe_machine(sensors, job->record);

    for (guint i = 0; i < sensors->channels->len; i++) {
        Reading reading = meter_last_reading(monitor_meter(monitor), (int)i);
        if (reading.time_ns > 0)
            meter_feed(job->meter, (int)i, &reading);
    }
    job->writer = run_writer_new(&(RunPlace){.store = spool}, job->record, job->meter,
                                 sensors->channels, now_ns);
}

NodeJob *node_job_start(Monitor *monitor, const char *spool, json_t *description)
{
    NodeJob *job = g_new(NodeJob, 1);
    *job = (NodeJob){
        .record = json_incref(description),
        .earlier = figures_absent(),
        .earlier_flags = json_array(),
        .steps = g_array_new(FALSE, FALSE, sizeof(JobStep)),
        .start_waiter = -1,
        .report_waiter = -1,
    };
    g_strlcpy(job->id, json_get_string(description, "job_id", ""), sizeof job->id);
    node_job_begin_record(job, monitor, spool);
    return job;
}

void node_job_sample(NodeJob *job, int64_t now_ns)
{
    gboolean is_kept = now_ns >= job->row_due_ns;
    if (is_kept)
        job->row_due_ns = now_ns + sampling_row_period_ns(0, now_ns - job->start_ns) * 9 / 10;
    run_writer_sample(job->writer, now_ns, is_kept);
}

static void note_pid(pid_t pid, G_GNUC_UNUSED const ProcessStatus *status, gpointer pids)
{
    g_hash_table_add(pids, GINT_TO_POINTER(pid));
}

static void count_step(JobStep *step, GHashTable *pids)
{
    ResourceUse spent = descendants_use(step->pid, TRUE, pids ? note_pid : NULL, pids);
    step->spent = (ResourceUse){MAX(step->spent.cpu_s, spent.cpu_s),
                                MAX(step->spent.io_bytes, spent.io_bytes)};
}

static Use count_use(NodeJob *job, Sensors *sensors, int64_t now_ns, GHashTable *pids)
{
    for (guint i = 0; i < job->steps->len; i++)
        count_step(&g_array_index(job->steps, JobStep, i), pids);
    Use now = use_so_far(job, sensors, now_ns);
    Use use = {.elapsed_s = now.elapsed_s - job->base.elapsed_s,
               .machine_cpu_s = now.machine_cpu_s - job->base.machine_cpu_s,
               .job_cpu_s = now.job_cpu_s - job->base.job_cpu_s,
               .machine_io_bytes = now.machine_io_bytes - job->base.machine_io_bytes,
               .job_io_bytes = now.job_io_bytes - job->base.job_io_bytes};
    if (job->is_resumed)
        use.job_cpu_s = use.machine_cpu_s * job->part;
    return use;
}

/* An environment that lists the GPUs which the scheduler gave to the job. */
static GStrv gpu_environment(const NodeJob *job)
{
    const char *gpus = json_get_string(job->record, "gpus", "");
    return g_environ_setenv(g_new0(char *, 1), "CUDA_VISIBLE_DEVICES", gpus, TRUE);
}

void node_job_weigh(NodeJob *job, Monitor *monitor, int64_t now_ns)
{
    Sensors *sensors = monitor_sensors(monitor);
    double *weights = run_writer_weights(job->writer);
    /* No other job can run beside one that has every CPU, so it is charged for the whole node. */
    if (job->part >= 1) {
        for (guint i = 0; i < sensors->channels->len; i++)
            weights[i] = 1;
        return;
    }

    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) environments = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_ptr_array_add(environments, gpu_environment(job));
    Use use = count_use(job, sensors, now_ns, pids);
    JobShare *job_share = &job->job_share;
    gboolean was_flagged = job_share->has_hidden_gpus;
    job_share->share.allocated_cpus = job->part * job_share->share.cpus;
    job_share_weigh(job_share, &(MeasuredJob){environments, pids, TRUE}, &use, job->meter, now_ns,
                    weights);
    if (job_share->has_hidden_gpus && !was_flagged)
        run_writer_flag(job->writer, FLAG_HIDDEN_GPUS, HIDDEN_GPUS_MESSAGE);
}

double node_job_energy_j(NodeJob *job, int64_t now_ns)
{
    const Accumulator *accumulator = run_writer_accumulator(job->writer);
    g_autofree double *totals_uj = g_new(double, accumulator->channels->len);
    double job_uj[N_COMPONENTS], sum_uj = 0;
    meter_totals_at(job->meter, now_ns, totals_uj);
    accumulator_preview(accumulator, totals_uj, job_uj);
    for (Component component = 0; component < N_COMPONENTS; component++)
        sum_uj += job_uj[component];
    return fmax(job->earlier.total.job.value_j, 0) + sum_uj / 1e6;
}

void node_job_start_step(NodeJob *job, const char *name, pid_t pid, int64_t now_ns)
{
    JobStep step = {.pid = pid, .start_ns = now_ns, .start_j = node_job_energy_j(job, now_ns)};
    g_strlcpy(step.name, name, sizeof step.name);
    g_array_append_val(job->steps, step);
}

static void add_row(json_t *rows, const char *step, double time_s, double energy_j)
{
    if (json_array_size(rows) < MAX_STEP_ROWS) {
        g_autofree char *name = g_strconcat("step ", step, NULL);
        json_array_append_new(rows, json_pack("{ss ss si sf sf}", "name", name, "kind", "step",
                                              "calls", 1, "time_s", time_s, "energy_j", energy_j));
        return;
    }
    json_t *last = json_array_get(rows, MAX_STEP_ROWS - 1);
    json_object_set_new(last, "name", json_string("later steps"));
    json_object_set_new(last, "calls", json_real(json_get_number(last, "calls") + 1));
    json_object_set_new(last, "time_s", json_real(json_get_number(last, "time_s") + time_s));
    json_object_set_new(last, "energy_j", json_real(json_get_number(last, "energy_j") + energy_j));
}

/* A step's energy is all that the job used on this node while the step ran. Steps that overlap
 * therefore count the same energy. */
void node_job_end_step(NodeJob *job, const char *name, int64_t now_ns)
{
    for (guint i = job->steps->len; i-- > 0;) {
        JobStep *step = &g_array_index(job->steps, JobStep, i);
        if (name && strcmp(step->name, name) != 0)
            continue;
        count_step(step, NULL);
        job->ended.cpu_s += step->spent.cpu_s;
        job->ended.io_bytes += step->spent.io_bytes;
        if (*step->name)
            add_row(json_object_get(job->record, "regions"), step->name,
                    ns_to_s(now_ns - step->start_ns),
                    MAX(0, node_job_energy_j(job, now_ns) - step->start_j));
        g_array_remove_index(job->steps, i);
    }
    json_object_set_new(job->record, "cpu_s",
                        json_real(job->ended.cpu_s - fmax(job->earlier.cpu_s, 0)));
}

static void add_earlier_records(const NodeJob *job, json_t *snapshot)
{
    RunFigures figures = figures_read(snapshot);
    figures_add(&figures, &job->earlier, 1);
    figures.time_s = fmax(figures.time_s, 0) + job->earlier.time_s;
    figures_write(&figures, snapshot);
    json_t *flags = json_copy(job->earlier_flags);
    json_array_extend(flags, json_object_get(snapshot, "flags"));
    json_object_set_new(snapshot, "flags", flags);
}

json_t *node_job_snapshot(NodeJob *job)
{
    run_writer_update_figures(job->writer);
    json_t *snapshot = json_copy(job->record);
    if (json_array_size(job->earlier_flags) > 0)
        add_earlier_records(job, snapshot);
    static const char *const bulky[] = {"channels", "machine", "boot_id", "profile_w"};
    for (size_t i = 0; i < G_N_ELEMENTS(bulky); i++)
        json_object_del(snapshot, bulky[i]);
    json_object_set_new(snapshot, "is_working", json_boolean(job->steps->len > 0));
    json_object_set_new(snapshot, "is_steered", json_boolean(job->has_settings));
    return snapshot;
}

static void complete_record(NodeJob *job, Monitor *monitor)
{
    int64_t now_ns = monitor_sampled_ns(monitor);
    meter_finish(job->meter, now_ns);
    run_writer_finish(job->writer, now_ns);
    json_object_set_new(
        job->record, "unmetered_w",
        json_real(record_unmetered_w(&monitor_sensors(monitor)->machine, job->record)));
    run_writer_commit(job->writer);
}

static void free_record(NodeJob *job)
{
    run_writer_free(job->writer);
    meter_free(job->meter);
    json_decref(job->record);
    job_share_clear(&job->job_share);
}

/* A step's row and CPU time go into the record in which it ends. */
void node_job_end_record(NodeJob *job, Monitor *monitor, const char *change)
{
    json_t *description = node_job_description(job->record);
    json_object_set(description, "settings", json_object_get(job->record, "settings"));
    double time_s =
        fmax(job->earlier.time_s, 0) + ns_to_s(monitor_sampled_ns(monitor) - job->start_ns);
    g_autofree char *message =
        g_strdup_printf("%s about %s into the job, so other sensors measured the time before",
                        change, quantity_format(time_s, UNIT_S).text);
    run_writer_flag(job->writer, FLAG_SENSORS_CHANGED, message);
    complete_record(job, monitor);

    RunFigures figures = figures_read(job->record);
    figures_add(&job->earlier, &figures, 1);
    job->earlier.time_s = time_s;
    json_array_extend(job->earlier_flags, json_object_get(job->record, "flags"));
    free_record(job);
    job->record = description;
}

double node_job_end(NodeJob *job, Monitor *monitor, gboolean is_complete)
{
    int64_t now_ns = monitor_sampled_ns(monitor);
    double energy_j = node_job_energy_j(job, now_ns);
    if (is_complete) {
        node_job_end_step(job, NULL, now_ns);
        complete_record(job, monitor);
    } else {
        run_writer_save_soon(job->writer);
        run_writer_flush(job->writer, now_ns);
    }
    free_record(job);
    json_decref(job->earlier_flags);
    g_array_unref(job->steps);
    g_free(job);
    return energy_j;
}
