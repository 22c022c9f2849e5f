/* `perf stat -x`, with or without -I, --per-socket or -A. A row is
 *
 *     [time,] [place, [CPUs,]] value, unit, event, time counted, percent [, metric, its unit]
 *
 * Energy comes from the power/energy-* events. Without any, it is estimated from task-clock.
 */
#include <math.h>
#include <string.h>

#include "base/flag.h"
#include "base/table/row.h"
#include "runs/import/formats.h"
#include "runs/import/load.h"

#define EVENT "(power(_core)?/energy-\\w+/|task-clock|cpu-clock|duration_time|cycles|instructions)"
#define STARTED "started on "

/* An event's count in one interval, or in the whole run. */
typedef struct {
    const char *part; /* NULL for CPU time */
    double value;
    double counted_s; /* for each counter, where the row tells how many it sums */
} Count;

typedef struct {
    Log *log;
    GArray *counts;
    int64_t zero_ns, from_ns, to_ns;
    gboolean has_intervals, has_energy;
    double duration_s;
    LoadLog load;
} PerfReader;

static gboolean recognise(const char *head)
{
    return log_matches("[\\d>]\"?([^\\w\\s]|\\t)\"?(joules|msec|ns)?\"?\\1\"?" EVENT, head);
}

static char find_separator(const char *line)
{
    g_autoptr(GRegex) regex = g_regex_new("([^\\w\"])\"?" EVENT, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int at = 0;
    return g_regex_match(regex, line, 0, &match) && g_match_info_fetch_pos(match, 1, &at, NULL)
               ? line[at]
               : '\0';
}

static const char *part_of(const char *event, const char *place)
{
    static const char *const parts[][3] = {
        {"energy-pkg", "cpu", ""},        {"energy-ram", "dram", ""},
        {"energy-cores", "cpu", "/core"}, {"energy-gpu", "cpu", "/graphics"},
        {"energy-psys", "platform", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (strstr(event, parts[i][0]))
            return channel_text("%s%s%s%s", parts[i][1], *place ? "/" : "", place + (*place == 'S'),
                                parts[i][2]);
    }
    return NULL;
}

static void close_interval(PerfReader *reader)
{
    double cpu_s = NAN;
    for (guint i = 0; i < reader->counts->len; i++) {
        Count count = g_array_index(reader->counts, Count, i);
        reader->has_energy |= count.part != NULL;
        if (count.part)
            log_energy(reader->log, log_feed(reader->log, CHANNEL_COUNTER, count.part),
                       reader->from_ns, reader->to_ns, count.value);
        else
            cpu_s = count.value / 1e3 + (isnan(cpu_s) ? 0 : cpu_s);
    }
    if (!reader->has_energy && !isnan(cpu_s) && reader->to_ns > reader->from_ns)
        load_log_add(&reader->load, reader->from_ns, reader->to_ns,
                     cpu_s / ns_to_s(reader->to_ns - reader->from_ns) / reader->load.machine.cpus);
    g_array_set_size(reader->counts, 0);
    reader->from_ns = reader->to_ns;
}

static gboolean is_digits(const char *text)
{
    return *text && !text[strspn(text, G_CSET_DIGITS)];
}

/* In a locale with decimal commas, `-x,` splits a value in two. */
static double read_value(const Row *row, int first, int last)
{
    if (first == last || !is_digits(row_cell(row, last - 1)))
        return log_number(row_cell(row, last));
    g_autofree char *joined = g_strjoin(".", row_cell(row, last - 1), row_cell(row, last), NULL);
    return log_number(joined);
}

static double read_duration_s(const Row *row, int event, double value)
{
    if (strstr(row_cell(row, event), "duration_time"))
        return value / 1e9;
    int last = row->width - 1;
    gboolean is_split = row->separator == ',' && !strchr(row_cell(row, last - 1), '.');
    return strcasestr(row_cell(row, last), "CPUs utilized")
               ? value / 1e3 / read_value(row, last - 1 - is_split, last - 1)
               : NAN;
}

static void read_row(PerfReader *reader, const Row *row)
{
    int event = 2, first = 0;
    while (event < row->width &&
           !(g_ascii_isalpha(*row_cell(row, event)) && !g_ascii_isalpha(*row_cell(row, event + 1))))
        event++;
    if (event >= row->width)
        return;
    /* A time has nine decimals, and no count has. */
    const char *decimals = strpbrk(row_cell(row, 0), ".,");
    if (event > 2 && decimals && !g_ascii_isalpha(*row_cell(row, 0))) {
        int64_t time_ns =
            reader->zero_ns + llround(fmin(log_number(row_cell(row, first++)), 1e8) * 1e9);
        if (time_ns != reader->to_ns)
            close_interval(reader);
        reader->to_ns = time_ns;
        reader->has_intervals = TRUE;
    } else if (reader->has_intervals) {
        return; /* the totals of --summary */
    }
    const char *place = g_ascii_isalpha(*row_cell(row, first)) ? row_cell(row, first++) : "";
    double n_counters = *place == 'S' ? log_number(row_cell(row, first++)) : *place ? 1 : NAN;
    const char *name = row_cell(row, event);
    Count count = {part_of(name, place), read_value(row, first, event - 2),
                   log_number(row_cell(row, event + 1)) / 1e9};
    if (!(reader->duration_s > 0) || strstr(name, "duration_time"))
        reader->duration_s = n_counters > 0 ? count.counted_s / n_counters
                                            : read_duration_s(row, event, count.value);

    /* A task that slept for a whole interval is "<not counted>". */
    if (strstr(name, "task-clock") && isnan(count.value))
        count.value = 0;
    if ((count.part || strstr(name, "task-clock")) && !isnan(count.value))
        g_array_append_val(reader->counts, count);
}

/* An energy counter's own time is summed over the sockets, which the row does not count. */
static void close_whole_run(PerfReader *reader)
{
    Log *log = reader->log;
    double duration_s =
        log->options->interval_ns ? ns_to_s(log->options->interval_ns) : reader->duration_s;
    for (guint i = 0; !(duration_s > 0) && i < reader->counts->len; i++) {
        Count count = g_array_index(reader->counts, Count, i);
        duration_s = count.part ? count.counted_s : 0;
        if (duration_s > 0)
            flag_add(log->flags, FLAG_CLOCK_ASSUMED,
                     "%s does not say how long it ran, so time and power hold only for one socket "
                     "(count duration_time, or give --interval)",
                     log->path);
    }
    if (duration_s > 0 && duration_s < 1e8)
        reader->to_ns += llround(duration_s * 1e9);
}

static void read_counts(Log *log)
{
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(Count));
    PerfReader reader = {.log = log, .counts = counts};
    if (!load_log_init(&reader.load, log))
        return;
    log->clock = LOG_CLOCK_ELAPSED;
    Row row = {0};
    for (char *line; (line = log_next_line(log));) {
        const char *started = *line == '#' ? strstr(line, STARTED) : NULL;
        int64_t zero_ns = started ? log_date_ns(log, started + strlen(STARTED)) : TABLE_NO_TIME;
        if (zero_ns != TABLE_NO_TIME && (counts->len > 0 || log->feeds->len > 0))
            log_reject(log, "another run of perf starts here (import each on its own)");
        if (zero_ns != TABLE_NO_TIME) {
            reader.zero_ns = reader.from_ns = reader.to_ns = zero_ns;
            log->clock = LOG_CLOCK_UNIX;
        }
        if (!row.separator && find_separator(line))
            row_init(&row, find_separator(line));
        if (row.separator && row_feed(&row, line, strlen(line)))
            read_row(&reader, &row);
    }
    if (row.separator)
        row_clear(&row);
    if (!reader.has_intervals)
        close_whole_run(&reader);
    close_interval(&reader);
    if (log->feeds->len == 0)
        log_fail(log, "counts neither power/energy-pkg/ nor task-clock, so it tells no energy");
}

const LogFormat PERF_FORMAT = {
    .name = "perf", .rank = 3, .recognise = recognise, .read = read_counts};
