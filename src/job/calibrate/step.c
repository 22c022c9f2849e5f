#include "job/calibrate/step.h"

#include <math.h>

#include "meter/breakdown.h"

#define SAMPLE_US (20 * G_TIME_SPAN_MILLISECOND)
#define SETTLING_PART 0.3
#define LEAST_STEP_S 10
#define READINGS_PER_STEP 10

/* A step cannot be used for fitting if more than this part of its energy was estimated. */
#define MOST_ESTIMATED 0.02

static double measured_w(const Total *total, double time_s)
{
    gboolean is_measured = total->is_known && total->energy_uj > 0 &&
                           total->estimated_uj <= MOST_ESTIMATED * total->energy_uj;
    return is_measured ? total->energy_uj / 1e6 / time_s : NAN;
}

static Meter *meter_for(Sensors *sensors, double wanted_s, double *time_s)
{
    int64_t start_ns = 0;
    Meter *meter = sensors_start(sensors, &start_ns);
    while (ns_to_s(clock_now_ns() - start_ns) < wanted_s) {
        g_usleep(SAMPLE_US);
        sensors_sample(sensors, meter, clock_now_ns(), FALSE);
    }
    int64_t end_ns = clock_now_ns();
    sensors_finish(sensors, meter, end_ns);
    *time_s = ns_to_s(end_ns - start_ns);
    return meter;
}

static void read_powers(const GArray *channels, Meter *meter, double time_s, const char *drive,
                        LoadStep *step)
{
    g_autofree Total *totals = g_new(Total, channels->len);
    g_autofree char *drive_part = g_strconcat("disk/", drive ? drive : "", NULL);
    Total whole = {0}, own_drive = {0};
    gboolean is_whole = TRUE;
    for (guint i = 0; i < channels->len; i++) {
        const Channel *channel = channel_at(channels, i);
        totals[i] = meter_total(meter, (int)i);
        if (channel->role == ROLE_CONTAINER) {
            total_add(&whole, &totals[i], 1);
            is_whole &= meter_has_value(meter, (int)i);
        }
        if (channel->role == ROLE_COUNTED && part_within(channel->part, drive_part))
            total_add(&own_drive, &totals[i], 1);
        if (channel->role == ROLE_COUNTED && channel->component == COMPONENT_DISK)
            step->disks_w += totals[i].energy_uj / 1e6 / time_s;
    }
    const Breakdown breakdown = breakdown_of(channels, totals);
    const Total *parts = breakdown.components;
    step->node_w = is_whole ? measured_w(&whole, time_s) : NAN;
    step->cpu_w = measured_w(&parts[COMPONENT_CPU], time_s);
    step->dram_w = measured_w(&parts[COMPONENT_DRAM], time_s);
    step->cards_w =
        (parts[COMPONENT_GPU].energy_uj + parts[COMPONENT_ACCELERATOR].energy_uj) / 1e6 / time_s;
    step->drive_w = measured_w(&own_drive, time_s);
}

static const char *find_busiest(const GArray *drives, const DriveActivity *before, double time_s,
                                LoadStep *step)
{
    const char *name = NULL;
    double most_bytes = -1;
    for (guint i = 0; i < drives->len; i++) {
        const Drive *drive = &g_array_index(drives, Drive, i);
        DriveActivity now = before[i];
        drive_read(drive, &now);
        DriveActivity rate = {.reads = (now.reads - before[i].reads) / time_s,
                              .writes = (now.writes - before[i].writes) / time_s,
                              .read_bytes = (now.read_bytes - before[i].read_bytes) / time_s,
                              .written_bytes =
                                  (now.written_bytes - before[i].written_bytes) / time_s};
        if (rate.read_bytes + rate.written_bytes <= most_bytes)
            continue;
        most_bytes = rate.read_bytes + rate.written_bytes;
        name = drive->name;
        step->drive_model = drive->model;
        step->drive_type = drive->type;
        step->drive_per_s = rate;
    }
    return name;
}

gboolean step_run(const LoadRunner *runner, LoadStep *step, GError **error)
{
    Sensors *sensors = runner->sensors;
    g_autoptr(GArray) drives = drives_open(sensors->root);
    g_autofree DriveActivity *before = g_new0(DriveActivity, drives->len + 1);
    int64_t begun_ns = clock_now_ns();
    Stress *stress = stress_start(step->kind, step->level, runner->file);
    g_usleep((gulong)(1e6 * SETTLING_PART * runner->step_s));

    for (guint i = 0; i < drives->len; i++)
        drive_read(&g_array_index(drives, Drive, i), &before[i]);
    double time_s = 0;
    g_autoptr(Meter) meter = meter_for(sensors, runner->step_s, &time_s);
    double cpu_s = load_cpu_s(&sensors->load, sensors->load.read_ns);
    step->busy = MIN(1, cpu_s / time_s / MAX(sensors->machine.cpus, 1));
    read_powers(sensors->channels, meter, time_s, find_busiest(drives, before, time_s, step), step);

    gboolean is_done = !runner->ask || runner->ask(step, &step->node_w, runner->ask_data, error);
    double loaded_s = ns_to_s(clock_now_ns() - begun_ns);
    step->work_per_s = stress_stop(stress) / loaded_s;
    return is_done;
}

const char *step_best_meter(const Sensors *sensors)
{
    for (guint i = 0; i < sensors->channels->len; i++) {
        if (channel_at(sensors->channels, i)->role == ROLE_CONTAINER)
            return "node";
    }
    return channels_have_sensor(sensors->channels, "cpu") ? "cpu" : NULL;
}

double step_default_s(const Sensors *sensors)
{
    double step_s = LEAST_STEP_S;
    for (guint i = 0; i < sensors->channels->len; i++) {
        const Channel *channel = channel_at(sensors->channels, i);
        if (channel_is_added(channel))
            step_s = MAX(step_s, READINGS_PER_STEP * ns_to_s(channel->refresh_ns));
    }
    return step_s;
}

double step_power_w(const LoadStep *step)
{
    if (!isnan(step->node_w))
        return step->node_w;
    return step->cpu_w + (isnan(step->dram_w) ? 0 : step->dram_w) + step->cards_w;
}
