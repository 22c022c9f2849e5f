/* Intel Power Gadget: running totals for each package, from an elapsed time of zero. */
#include <math.h>
#include <string.h>

#include "runs/import/formats.h"

#define ELAPSED "elapsed time (sec)|elapsed time"

typedef struct {
    int index;
    gboolean is_total; /* else the mean power since the row before */
    Feed *feed;
    double before_j;
} GadgetColumn;

static gboolean recognise(const char *head)
{
    return log_matches("elapsed.?time", head) &&
           log_matches("(processor|package).?(power|energy).?\\d", head);
}

static GArray *find_columns(Log *log, Table *table)
{
    static const struct {
        const char *domain, *component, *piece;
    } domains[] = {{"Processor", "cpu", ""},
                   {"Package", "cpu", ""},
                   {"DRAM", "dram", ""},
                   {"IA", "cpu", "/core"},
                   {"GT", "cpu", "/graphics"}};
    GArray *columns = g_array_new(FALSE, FALSE, sizeof(GadgetColumn));
    for (int package = 0; package < table_n_columns(table) / 2; package++) {
        for (size_t i = 0; i < G_N_ELEMENTS(domains); i++) {
            const char *domain = domains[i].domain;
            int total = table_column(
                table, channel_text("Cumulative %s Energy_%d(Joules)", domain, package));
            int power = table_column(table, channel_text("%s Power_%d(Watt)", domain, package));
            if (total < 0 && power < 0)
                continue;
            guint n_feeds = log->feeds->len;
            GadgetColumn column = {.index = total >= 0 ? total : power,
                                   .is_total = total >= 0,
                                   .feed = log_feed(log, CHANNEL_COUNTER,
                                                    channel_text("%s/%d%s", domains[i].component,
                                                                 package, domains[i].piece))};
            if (log->feeds->len > n_feeds)
                g_array_append_val(columns, column);
        }
    }
    return columns;
}

static void read_cell(Log *log, GadgetColumn *column, int64_t from_ns, int64_t to_ns)
{
    double value = table_number(log->table, column->index);
    if (!column->is_total) {
        log_energy(log, column->feed, from_ns, to_ns, value * ns_to_s(to_ns - from_ns));
    } else if (!isnan(value)) {
        log_energy(log, column->feed, from_ns, to_ns, value - column->before_j);
        column->before_j = value;
    }
}

static void read_samples(Log *log)
{
    Table *table =
        log_open_table(log, (TableOptions){.columns = (const char *const[]){ELAPSED, NULL}});
    int elapsed = 0;
    if (!table || !table_require(table, ELAPSED, &elapsed, &log->failure))
        return;
    int clock = table_column(table, "system time");
    int limit = table_column(table, "Package Power Limit_0(Watt)|Package PL1_0(Watt)");
    g_autoptr(GArray) columns = find_columns(log, table);
    int64_t zero_ns = TABLE_NO_TIME, from_ns = 0;
    while (table_next(table)) {
        /* The totals at the end have one cell a row. */
        double elapsed_s = table_number(table, elapsed);
        if (!(fabs(elapsed_s) < 1e9))
            continue;
        int64_t elapsed_ns = llround(elapsed_s * 1e9);
        if (zero_ns == TABLE_NO_TIME) {
            int64_t of_day_ns = log_time_of_day_ns(log, table_text(table, clock));
            log->clock = of_day_ns == TABLE_NO_TIME ? LOG_CLOCK_ELAPSED : LOG_CLOCK_OF_DAY;
            from_ns = zero_ns = of_day_ns == TABLE_NO_TIME ? 0 : of_day_ns - elapsed_ns;
            json_object_set_new(log->params, "power_limit_w",
                                json_real(table_number(table, limit)));
        }
        for (guint i = 0; i < columns->len; i++)
            read_cell(log, &g_array_index(columns, GadgetColumn, i), from_ns, zero_ns + elapsed_ns);
        from_ns = zero_ns + elapsed_ns;
    }
}

const LogFormat POWER_GADGET_FORMAT = {
    .name = "power-gadget", .rank = 3, .recognise = recognise, .read = read_samples};
