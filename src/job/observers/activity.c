/* The machine's activity, as further columns of the trace and as "activity" in the record.
 * A job that ends before the first flush pays nothing for it. */
#include <string.h>

#include "base/environment.h"
#include "base/flag.h"
#include "base/quantity.h"
#include "job/observer.h"
#include "meter/sensors/activity.h"
#include "runs/store/figures.h"

/* Flushes come twice a second, so this is every other one. */
#define PERIOD_NS (750 * NS_PER_MS)

/* A GPU that draws a desktop is a percent or two busy. */
#define IDLE_PERCENT 2
#define LEAST_IDLE_SAMPLES 2

typedef struct {
    int64_t latest, highest;
    double sum;
    int count;
} ColumnStats;

typedef struct {
    Activity *activity;
    ColumnStats *stats;
    int64_t due_ns;
} ActivityObserver;

static gpointer watch_open(G_GNUC_UNUSED const Recording *recording, G_GNUC_UNUSED json_t *handout)
{
    return g_new0(ActivityObserver, 1);
}

static void begin(ActivityObserver *observer, const Recording *recording)
{
    observer->activity = activity_open(recording->sensors);
    const GArray *columns = activity_columns(observer->activity);
    observer->stats = g_new0(ColumnStats, columns->len);
    json_t *described = json_array();
    for (guint i = 0; i < columns->len; i++) {
        const ActivityColumn *column = &g_array_index(columns, ActivityColumn, i);
        run_writer_add_column(recording->writer, column->name);
        json_array_append_new(described,
                              json_pack("{ss ss sb}", "name", column->name, "part", column->part,
                                        "cumulative", column->is_cumulative));
    }
    json_object_set_new(recording->record, "activity_columns", described);
}

static const int64_t *take_sample(ActivityObserver *observer, int64_t now_ns)
{
    const int64_t *values = activity_read(observer->activity, now_ns);
    for (guint i = 0; i < activity_columns(observer->activity)->len; i++) {
        ColumnStats *column_stats = &observer->stats[i];
        if (values[i] != ACTIVITY_UNKNOWN)
            *column_stats = (ColumnStats){.latest = values[i],
                                          .highest = MAX(column_stats->highest, values[i]),
                                          .sum = column_stats->sum + (double)values[i],
                                          .count = column_stats->count + 1};
    }
    return values;
}

static void watch_before_flush(gpointer state, const Recording *recording, int64_t now_ns)
{
    ActivityObserver *observer = state;
    if (now_ns < observer->due_ns)
        return;
    if (!observer->activity)
        begin(observer, recording);
    run_writer_set_cells(recording->writer, now_ns, take_sample(observer, now_ns));
    observer->due_ns = now_ns + PERIOD_NS;
}

static const ColumnStats *tally_of(const ActivityObserver *observer, const char *name)
{
    const GArray *columns = activity_columns(observer->activity);
    for (guint i = 0; i < columns->len; i++) {
        if (strcmp(g_array_index(columns, ActivityColumn, i).name, name) == 0)
            return observer->stats[i].count > 0 ? &observer->stats[i] : NULL;
    }
    return NULL;
}

static json_t *mean_of(const ColumnStats *column_stats)
{
    return column_stats ? json_real(column_stats->sum / column_stats->count) : NULL;
}

static json_t *highest_of(const ColumnStats *column_stats)
{
    return column_stats ? json_real((double)column_stats->highest) : NULL;
}

/* A GPU board's energy, or -1 if none of it is in the job's share. */
static double energy_if_given_j(const Recording *recording, const Gpu *gpu)
{
    const GArray *channels = recording->sensors->channels;
    const double *weights = run_writer_weights(recording->writer);
    for (guint i = 0; i < channels->len; i++) {
        const Channel *channel = channel_at(channels, i);
        if (channel->role == ROLE_COUNTED && part_within(channel->part, gpu->part) &&
            weights[i] > 0)
            return meter_total(recording->meter, (int)i).energy_uj / 1e6;
    }
    return -1;
}

static gboolean is_allocated(const Recording *recording, const Gpu *gpu)
{
    g_autoptr(GPtrArray) environments = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_ptr_array_add(environments,
                    environment_from_json(json_object_get(recording->record, "environment")));
    MeasuredJob measured_job = {
        environments, .is_allocated = json_object_get(recording->record, "job_id") != NULL};
    return !isnan(figures_read(recording->record).cpu_s) &&
           gpus_are_allocated(gpu->vendor, &measured_job);
}

static const ColumnStats *gpu_tally(const ActivityObserver *observer, const Gpu *gpu,
                                    const char *column)
{
    return tally_of(observer, channel_text("%s/%s", activity_gpu_name(gpu), column));
}

static gboolean is_board_idle(const ActivityObserver *observer, const GPtrArray *gpus, int board)
{
    for (guint i = 0; i < gpus->len; i++) {
        const Gpu *gpu = gpus->pdata[i];
        const ColumnStats *busy = gpu_tally(observer, gpu, "busy_percent");
        if (gpu->board == board && !gpu->is_hidden &&
            (!busy || busy->count < LEAST_IDLE_SAMPLES || busy->highest > IDLE_PERCENT))
            return FALSE;
    }
    return TRUE;
}

static json_t *describe_gpus(const ActivityObserver *observer, const Recording *recording)
{
    const GPtrArray *gpus = recording->sensors->gpus;
    json_t *list = json_array();
    g_autoptr(json_t) idle = json_object();
    double idle_j = 0;
    for (guint i = 0; i < gpus->len; i++) {
        const Gpu *gpu = gpus->pdata[i];
        const ColumnStats *busy = gpu_tally(observer, gpu, "busy_percent");
        if (!busy)
            continue;
        double energy_j = energy_if_given_j(recording, gpu);
        gboolean is_idle = energy_j >= 0 && is_allocated(recording, gpu) &&
                           is_board_idle(observer, gpus, gpu->board);
        idle_j += is_idle && !json_object_get(idle, gpu->name) ? energy_j : 0;
        if (is_idle)
            json_object_set(idle, gpu->name, json_true());
        json_array_append_new(list, json_pack("{ss so so* sb}", "name", activity_gpu_name(gpu),
                                              "busy_percent", mean_of(busy), "peak_memory_bytes",
                                              highest_of(gpu_tally(observer, gpu, "memory_bytes")),
                                              "allocated_but_idle", is_idle));
    }
    g_autoptr(json_t) names = json_join_keys(idle, ", ");
    if (json_object_size(idle) > 0)
        flag_add(json_object_get(recording->record, "flags"), FLAG_IDLE_GPUS,
                 "the job was given %s, which sat idle and used %s", json_string_value(names),
                 quantity_format(idle_j, UNIT_J).text);
    return list;
}

static void watch_finish(gpointer state, const Recording *recording)
{
    static const char *const totals[] = {"disk_read_bytes", "disk_written_bytes",
                                         "net_received_bytes", "net_sent_bytes"};
    ActivityObserver *observer = state;
    if (!observer->activity)
        return;
    take_sample(observer, recording->sensors->load.read_ns);
    double capacity_us =
        1e6 * figures_read(recording->record).time_s * MAX(recording->sensors->machine.cpus, 1);
    json_t *figures =
        json_pack("{sf so* so* so* so}", "cpu_percent",
                  MIN(100, 100 * (double)tally_of(observer, "cpu_busy_us")->latest / capacity_us),
                  "cpu_mhz", mean_of(tally_of(observer, "cpu_mhz")), "peak_temperature_c",
                  highest_of(tally_of(observer, "cpu_temperature_c")), "peak_memory_bytes",
                  highest_of(tally_of(observer, "memory_used_bytes")), "gpus",
                  describe_gpus(observer, recording));
    for (size_t i = 0; i < G_N_ELEMENTS(totals); i++)
        json_object_set_new(figures, totals[i], highest_of(tally_of(observer, totals[i])));
    json_object_set_new(recording->record, "activity", figures);
}

static void watch_close(gpointer state)
{
    g_autofree ActivityObserver *observer = state;
    g_clear_pointer(&observer->activity, activity_close);
    g_free(observer->stats);
}

const Observer ACTIVITY_OBSERVER = {
    .open = watch_open,
    .before_flush = watch_before_flush,
    .finish = watch_finish,
    .close = watch_close,
};
