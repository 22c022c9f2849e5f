/* `nvidia-smi --query-gpu=timestamp,index,power.draw --format=csv`, with or without units. */
#include <math.h>
#include <string.h>

#include "runs/import/formats.h"

#define MAX_GPUS 16
#define ROWS_SEEN (6 * MAX_GPUS)

/* With no column to name them, the GPUs of one query come much closer together than the queries. */
#define BURST_RATIO 4

typedef struct {
    Log *log;
    Table *table;
    int time, power, id;
    gboolean ids_are_numbers;
    GHashTable *feeds; /* by id */
} NvidiaSmiReader;

static gboolean recognise(const char *head)
{
    return log_matches("power[._ ]draw", head) && log_matches("power\\.draw|[._]gpu|pstate", head);
}

static int first_column(Table *table, const char *const *names)
{
    int column = -1;
    for (; column < 0 && *names; names++)
        column = table_column(table, *names);
    return column;
}

static Feed *gpu_feed(Log *log, int number)
{
    return log_feed(log, CHANNEL_POWER,
                    log->part && number == 0 ? log->part : channel_text("gpu/%d", number));
}

/* A GPU that cannot tell says "[N/A]" or "[Not Supported]". */
static Point read_point(const NvidiaSmiReader *reader, int64_t n_before)
{
    gboolean is_absent = *table_text(reader->table, reader->power) == '[';
    double power_w = is_absent ? NAN : table_quantity(reader->table, reader->power, UNIT_W, "W");
    if (reader->time < 0)
        return (Point){n_before * reader->log->options->interval_ns, power_w};
    return (Point){isnan(power_w) && !is_absent ? 0 : table_time_ns(reader->table, reader->time),
                   power_w};
}

static void read_named(NvidiaSmiReader *reader)
{
    while (table_next(reader->table)) {
        const char *id = table_text(reader->table, reader->id);
        if (table_is_missing(reader->table, reader->power))
            continue;
        Feed *feed = g_hash_table_lookup(reader->feeds, id);
        if (!feed) {
            double number = reader->ids_are_numbers ? log_number(id) : NAN;
            feed = gpu_feed(reader->log, number >= 0 && number < G_MAXINT
                                             ? (int)number
                                             : (int)g_hash_table_size(reader->feeds));
            g_hash_table_insert(reader->feeds, g_strdup(id), feed);
        }
        Point point = read_point(reader, (int64_t)feed->n);
        log_power(reader->log, feed, point.time_ns, point.value);
    }
}

static int count_gpus(const Point *rows, int n)
{
    for (int gpus = 2; gpus <= MAX_GPUS && 3 * gpus <= n; gpus++) {
        int n_bursts = 0, n_queries = (n - 1) / gpus;
        for (const Point *query = rows; query < rows + n_queries * gpus; query += gpus) {
            int64_t within_ns = 0;
            for (int i = 1; i < gpus; i++)
                within_ns = MAX(within_ns, query[i].time_ns - query[i - 1].time_ns);
            n_bursts += query[gpus].time_ns - query[gpus - 1].time_ns > BURST_RATIO * within_ns;
        }
        if (4 * n_bursts > 3 * n_queries)
            return gpus;
    }
    return 1;
}

static void read_in_turn(NvidiaSmiReader *reader)
{
    Point seen[ROWS_SEEN];
    int n_seen = 0;
    for (; n_seen < ROWS_SEEN && table_next(reader->table); n_seen++) {
        seen[n_seen] = read_point(reader, n_seen);
        if (seen[n_seen].time_ns == TABLE_NO_TIME)
            log_reject(reader->log, "a reading has no time");
    }
    if (!table_finish(reader->table, NULL))
        return;
    int n_gpus = count_gpus(seen, n_seen);
    Feed *feeds[MAX_GPUS];
    for (int gpu = 0; gpu < n_gpus; gpu++)
        feeds[gpu] = gpu_feed(reader->log, gpu);
    for (int64_t row = 0; row < n_seen || table_next(reader->table); row++) {
        Point point = row < n_seen ? seen[row] : read_point(reader, row);
        log_power(reader->log, feeds[row % n_gpus], point.time_ns, point.value);
    }
}

static void read_queries(Log *log)
{
    static const char *const powers[] = {"power.draw", "power.draw.instant", "power.draw.average",
                                         NULL};
    static const char *const ids[] = {"index", "uuid|gpu_uuid", "pci.bus_id|gpu_bus_id",
                                      "serial|gpu_serial", NULL};
    Table *table = log_open_table(log, (TableOptions){.columns = powers});
    if (!table)
        return;
    g_autoptr(GHashTable) feeds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    NvidiaSmiReader reader = {.log = log,
                              .table = table,
                              .time = table_column(table, "timestamp"),
                              .power = first_column(table, powers),
                              .id = first_column(table, ids),
                              .ids_are_numbers = table_column(table, "index") >= 0,
                              .feeds = feeds};
    log->clock = reader.time < 0 ? LOG_CLOCK_ELAPSED : LOG_CLOCK_UNIX;
    if (reader.power < 0)
        log_fail(log, "has no column power.draw");
    else if (reader.time < 0 && !log->options->interval_ns)
        log_fail(log, "has no column timestamp (give the time between queries with --interval)");
    else if (reader.id >= 0)
        read_named(&reader);
    else
        read_in_turn(&reader);
}

const LogFormat NVIDIA_SMI_FORMAT = {
    .name = "nvidia-smi", .rank = 3, .recognise = recognise, .read = read_queries};
