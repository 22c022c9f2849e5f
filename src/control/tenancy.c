#include "control/tenancy.h"

#include <string.h>

#include "control/spool.h"
#include "job/launch.h"
#include "job/pace.h"
#include "job/steering.h"
#include "job/usage.h"
#include "store/record.h"

/* A job of very many steps has its later ones added up in one row. */
#define MAX_STEP_ROWS 200

typedef struct {
    char name[STEP_NAME_SIZE];
    pid_t pid;
    int64_t start_ns;
    double start_j;
    Spent spent;
} Step;

static Use machine_use(Sensors *sensors, int64_t now_ns)
{
    return (Use){ns_to_s(now_ns), load_cpu_s(&sensors->load, now_ns),
                 .machine_io_bytes = sensors->load.io_bytes};
}

Tenancy *tenancy_start(Monitor *monitor, const char *spool, json_t *description)
{
    Sensors *sensors = monitor_sensors(monitor);
    int64_t now_ns = monitor_sampled_ns(monitor);
    Tenancy *tenancy = g_new(Tenancy, 1);
    *tenancy = (Tenancy){
        .record = record_new(launch_node_name(), NULL,
                             g_get_real_time() - (clock_now_ns() - now_ns) / NS_PER_US),
        .meter = meter_new(sensors->channels, now_ns),
        .start_ns = now_ns,
        .steps = g_array_new(FALSE, FALSE, sizeof(Step)),
        .share = job_share_on(sensors),
        .base = machine_use(sensors, now_ns),
        .weighed_uj = g_new0(double, sensors->channels->len),
        .start_waiter = -1,
        .report_waiter = -1,
    };
    g_strlcpy(tenancy->id, json_get_string(description, "job_id", ""), sizeof tenancy->id);
    json_object_update(tenancy->record, description);
    json_object_set_new(tenancy->record, "start_boottime_us", json_integer(now_ns / NS_PER_US));
    json_object_set_new(tenancy->record, "boot_id", json_string(boot_id()));
    json_object_set_new(tenancy->record, "regions", json_array());
    sensors_describe_machine(sensors, tenancy->record);

    for (guint i = 0; i < sensors->channels->len; i++) {
        Reading reading = meter_last_reading(monitor_meter(monitor), (int)i);
        if (reading.time_ns > 0)
            meter_feed(tenancy->meter, (int)i, &reading);
    }
    tenancy->writer = run_writer_new(&(RunPlace){spool}, tenancy->record, tenancy->meter,
                                     sensors->channels, now_ns);
    return tenancy;
}

void tenancy_sample(Tenancy *tenancy, int64_t now_ns)
{
    gboolean is_kept = now_ns >= tenancy->row_due_ns;
    if (is_kept)
        tenancy->row_due_ns = now_ns + pace_row_period_ns(0, now_ns - tenancy->start_ns) * 9 / 10;
    run_writer_sample(tenancy->writer, now_ns, is_kept);
}

static void note_pid(pid_t pid, G_GNUC_UNUSED const char *name, gpointer pids)
{
    g_hash_table_add(pids, GINT_TO_POINTER(pid));
}

static void count_step(Step *step, GHashTable *pids)
{
    Spent spent = descendants_spent(step->pid, TRUE, pids ? note_pid : NULL, pids);
    step->spent =
        (Spent){MAX(step->spent.cpu_s, spent.cpu_s), MAX(step->spent.io_bytes, spent.io_bytes)};
}

static Use count_use(Tenancy *tenancy, Sensors *sensors, int64_t now_ns, GHashTable *pids)
{
    Use now = machine_use(sensors, now_ns);
    Use use = {now.elapsed_s - tenancy->base.elapsed_s,
               now.machine_cpu_s - tenancy->base.machine_cpu_s, tenancy->ended.cpu_s,
               now.machine_io_bytes - tenancy->base.machine_io_bytes, tenancy->ended.io_bytes};
    for (guint i = 0; i < tenancy->steps->len; i++) {
        Step *step = &g_array_index(tenancy->steps, Step, i);
        count_step(step, pids);
        use.job_cpu_s += step->spent.cpu_s;
        use.job_io_bytes += step->spent.io_bytes;
    }
    if (tenancy->is_resumed)
        use.job_cpu_s = use.machine_cpu_s * tenancy->part;
    return use;
}

void tenancy_weigh(Tenancy *tenancy, Monitor *monitor, int64_t now_ns)
{
    Sensors *sensors = monitor_sensors(monitor);
    double *weights = run_writer_weights(tenancy->writer);
    if (tenancy->part >= 1) {
        for (guint i = 0; i < sensors->channels->len; i++)
            weights[i] = 1;
        return;
    }

    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    Use use = count_use(tenancy, sensors, now_ns, pids);
    double time_us = 1e6 * MAX(use.elapsed_s - tenancy->share.before.elapsed_s, 1e-9);
    tenancy->share.allocated_cpus = tenancy->part * tenancy->share.cpus;
    share_update(&tenancy->share, &use);

    g_autofree double *totals_uj = g_new(double, sensors->channels->len);
    meter_totals_at(tenancy->meter, now_ns, totals_uj);
    for (guint i = 0; i < sensors->channels->len; i++) {
        weights[i] = share_of(&tenancy->share, channel_at(sensors->channels, i),
                              (totals_uj[i] - tenancy->weighed_uj[i]) / time_us);
        tenancy->weighed_uj[i] = totals_uj[i];
    }
    g_autoptr(GPtrArray) environments = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    GStrv environment = g_new0(char *, 1);
    const char *gpus = json_get_string(tenancy->record, "gpus", "");
    environment = g_environ_setenv(environment, "CUDA_VISIBLE_DEVICES", gpus, TRUE);
    g_ptr_array_add(environments,
                    g_environ_setenv(environment, "ROCR_VISIBLE_DEVICES", gpus, TRUE));
    sensors_share(sensors, &(Tenant){environments, pids, TRUE}, weights);
}

double tenancy_energy_j(Tenancy *tenancy, int64_t now_ns)
{
    const Ledger *ledger = run_writer_ledger(tenancy->writer);
    g_autofree double *totals_uj = g_new(double, ledger->channels->len);
    double job_uj[N_COMPONENTS], sum_uj = 0;
    meter_totals_at(tenancy->meter, now_ns, totals_uj);
    ledger_preview(ledger, totals_uj, job_uj);
    for (Component component = 0; component < N_COMPONENTS; component++)
        sum_uj += job_uj[component];
    return sum_uj / 1e6;
}

void tenancy_start_step(Tenancy *tenancy, const char *name, pid_t pid, int64_t now_ns)
{
    Step step = {.pid = pid, .start_ns = now_ns, .start_j = tenancy_energy_j(tenancy, now_ns)};
    g_strlcpy(step.name, name, sizeof step.name);
    g_array_append_val(tenancy->steps, step);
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

/* A step's energy is all that the job used on this node meanwhile, so steps that overlap each have
 * the whole of it. */
void tenancy_end_step(Tenancy *tenancy, const char *name, int64_t now_ns)
{
    for (guint i = tenancy->steps->len; i-- > 0;) {
        Step *step = &g_array_index(tenancy->steps, Step, i);
        if (name && strcmp(step->name, name) != 0)
            continue;
        count_step(step, NULL);
        tenancy->ended.cpu_s += step->spent.cpu_s;
        tenancy->ended.io_bytes += step->spent.io_bytes;
        if (*step->name)
            add_row(json_object_get(tenancy->record, "regions"), step->name,
                    ns_to_s(now_ns - step->start_ns),
                    MAX(0, tenancy_energy_j(tenancy, now_ns) - step->start_j));
        g_array_remove_index(tenancy->steps, i);
    }
    json_object_set_new(tenancy->record, "cpu_s", json_real(tenancy->ended.cpu_s));
}

json_t *tenancy_snapshot(Tenancy *tenancy)
{
    run_writer_update_figures(tenancy->writer);
    json_t *snapshot = json_copy(tenancy->record);
    static const char *const bulky[] = {"channels", "machine", "boot_id", "profile_w"};
    for (size_t i = 0; i < G_N_ELEMENTS(bulky); i++)
        json_object_del(snapshot, bulky[i]);
    json_object_set_new(snapshot, "is_working", json_boolean(tenancy->steps->len > 0));
    json_object_set_new(snapshot, "is_steered", json_boolean(tenancy->is_steered));
    return snapshot;
}

double tenancy_end(Tenancy *tenancy, Monitor *monitor, gboolean is_complete)
{
    int64_t now_ns = monitor_sampled_ns(monitor);
    double energy_j = tenancy_energy_j(tenancy, now_ns);
    if (is_complete) {
        tenancy_end_step(tenancy, NULL, now_ns);
        meter_finish(tenancy->meter, now_ns);
        run_writer_finish(tenancy->writer, now_ns);
        json_object_set_new(
            tenancy->record, "unmetered_w",
            json_real(steering_unmetered_w(&monitor_sensors(monitor)->machine, tenancy->record)));
        run_writer_commit(tenancy->writer);
    } else {
        run_writer_save_soon(tenancy->writer);
        run_writer_flush(tenancy->writer, now_ns);
    }
    run_writer_free(tenancy->writer);
    meter_free(tenancy->meter);
    json_decref(tenancy->record);
    g_array_unref(tenancy->steps);
    g_free(tenancy->weighed_uj);
    g_free(tenancy);
    return energy_j;
}
