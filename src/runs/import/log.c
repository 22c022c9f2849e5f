#include "runs/import/log.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/table/date.h"
#include "base/table/number.h"
#include "meter/bounds.h"
#include "runs/import/formats.h"

#define MAX_FEEDS 4096
#define MAX_POWER_W 1e9
#define MAX_ENERGY_J 1e12

/* A reading this many times both the usual power and the highest sustained one is an error. */
#define MOST_OVER_USUAL 32
#define MOST_OVER_SUSTAINED 2

struct LogDates {
    DateSeries series;
    DateOrder order;
    int64_t of_day_ns;
};

/* "gpu/1=meter.csv" says what the file measures. */
static void split_operand(Log *log, const char *operand)
{
    gboolean has_part =
        !g_file_test(operand, G_FILE_TEST_EXISTS) &&
        g_regex_match_simple("^(node|cpu|dram|gpu|accelerator|disk)(/\\w+)?=", operand, 0, 0);
    size_t length = has_part ? strcspn(operand, "=") : 0;
    log->part = has_part ? g_strndup(operand, length) : NULL;
    log->path = g_strdup(operand + length + has_part);
}

static void set_bounds(const Log *log, Feed *feed)
{
    Channel *channel = &feed->channel;
    double usual_w = feed_usual_w(feed);
    bounds_set(channel);
    if (log->format->is_of_anything || part_within(channel->part, "node"))
        channel->max_w = MAX(channel->max_w, MOST_OVER_SUSTAINED * feed->sustained_w);
    if (log->format->is_of_anything && usual_w > 0) {
        channel->max_w = MAX(channel->max_w, MOST_OVER_USUAL * usual_w);
        channel->min_w = channel->busy_min_w = 0;
    }
}

/* A single reading has no duration, and so no energy. */
static void drop_empty_feeds(Log *log)
{
    for (guint i = log->feeds->len; i-- > 0;) {
        Feed *feed = log->feeds->pdata[i];
        feed_rewind(feed);
        feed->channel.period_ns = feed_period_ns(feed);
        set_bounds(log, feed);
        if (feed->failure)
            log_fail(log, "cannot be kept in a temporary file: %s", g_strerror(feed->failure));
        if (feed->channel.period_ns == 0)
            g_ptr_array_remove_index(log->feeds, i);
    }
}

Log *log_read(const char *operand, const ImportOptions *options, GError **error)
{
    g_autoptr(Log) log = g_new(Log, 1);
    *log = (Log){.options = options,
                 .dates = g_new0(struct LogDates, 1),
                 .feeds = g_ptr_array_new_with_free_func((GDestroyNotify)feed_free),
                 .spans = json_object(),
                 .params = json_object(),
                 .flags = json_array()};
    split_operand(log, operand);
    if (!(log->zone = log->dates->series.zone = date_zone_new(options->table.timezone, error)) ||
        !(log->lines = formats_open(log->path, error)) ||
        !(log->format = formats_choose(options->format, log->lines, error)))
        return NULL;
    if (options->table.date_order)
        log->dates->order = g_ascii_tolower(*options->table.date_order) == 'd' ? ORDER_DAY_FIRST
                                                                               : ORDER_MONTH_FIRST;
    log->format->read(log);
    if (log->table && !table_finish(log->table, error))
        return NULL;
    drop_empty_feeds(log);
    if (log->feeds->len == 0 && json_object_size(log->spans) == 0)
        log_fail(log, "was read as %s, and has too few readings to give any energy",
                 log->format->name);
    if (log->failure) {
        g_propagate_error(error, g_steal_pointer(&log->failure));
        return NULL;
    }
    return g_steal_pointer(&log);
}

void log_free(Log *log)
{
    g_clear_pointer(&log->lines, lines_free);
    g_clear_pointer(&log->table, table_free);
    g_clear_pointer(&log->zone, g_time_zone_unref);
    g_clear_error(&log->failure);
    g_ptr_array_unref(log->feeds);
    json_decref(log->spans);
    json_decref(log->params);
    json_decref(log->flags);
    g_free(log->dates);
    g_free(log->path);
    g_free(log->part);
    g_free(log->node);
    g_free(log);
}

char *log_next_line(Log *log)
{
    return log->failure ? NULL : lines_next(log->lines, &(size_t){0}, &log->failure);
}

Table *log_open_table(Log *log, TableOptions options)
{
    options.decimal = log->options->table.decimal;
    options.timezone = log->options->table.timezone;
    options.date_order = log->options->table.date_order;
    if (!log->failure)
        log->table = table_from_lines(g_steal_pointer(&log->lines), &options, &log->failure);
    return log->table;
}

void log_fail(Log *log, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *cause = g_strdup_vprintf(format, args);
    va_end(args);
    if (!log->failure)
        error_input(&log->failure, "%s %s", log->path, cause);
}

void log_reject(Log *log, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *cause = g_strdup_vprintf(format, args);
    va_end(args);
    if (log->table)
        table_reject(log->table, -1, "%s", cause);
    else if (!log->failure)
        error_input(&log->failure, "%s, line %ld: %s", log->path, lines_number(log->lines), cause);
}

Feed *log_feed(Log *log, ChannelKind kind, const char *part)
{
    part = g_intern_string(part);
    for (guint i = 0; i < log->feeds->len; i++) {
        Feed *feed = log->feeds->pdata[i];
        if (feed->channel.part == part)
            return feed;
    }
    if (log->feeds->len == MAX_FEEDS) {
        log_reject(log, "more than the limit of %d sensors", MAX_FEEDS);
        return log->feeds->pdata[0];
    }
    g_autofree char *name = g_strdelimit(g_strdup(part), "/", '-');
    g_autofree char *file = g_path_get_basename(log->path);
    Feed *feed = feed_new((Channel){
        .name = g_intern_string(name),
        .source = log->format->name,
        .part = part,
        .label = g_intern_string(file),
        .kind = kind,
        .is_fragment = g_regex_match_simple("^cpu/.*(core|graphics)", part, 0, 0),
        .unit_uj = 1,
    });
    g_ptr_array_add(log->feeds, feed);
    return feed;
}

static gboolean is_reading(Log *log, int64_t time_ns, double value, double most)
{
    if (isnan(value))
        return FALSE;
    if (time_ns == TABLE_NO_TIME)
        log_reject(log, "a reading has no time");
    else if (value < 0 || value > most)
        log_reject(log, "%g cannot be a machine's power or energy (correct it, or leave it out)",
                   value);
    else
        return TRUE;
    return FALSE;
}

static void reject_order(Log *log)
{
    log_reject(log, "time goes back (sort the rows from the oldest, or split the log here)");
}

void log_power(Log *log, Feed *feed, int64_t time_ns, double power_w)
{
    if (is_reading(log, time_ns, power_w, MAX_POWER_W) && !feed_power(feed, time_ns, power_w))
        reject_order(log);
}

void log_energy(Log *log, Feed *feed, int64_t from_ns, int64_t to_ns, double energy_j)
{
    if (is_reading(log, MIN(from_ns, to_ns), to_ns < from_ns ? 0 : energy_j, MAX_ENERGY_J) &&
        (to_ns < from_ns || !feed_energy(feed, from_ns, to_ns, energy_j)))
        reject_order(log);
}

void log_span(Log *log, const char *phase, double from_ms, double to_ms)
{
    if (from_ms <= 0 || to_ms < from_ms)
        return;
    if (!json_object_get(log->spans, phase))
        json_object_set_new(log->spans, phase, json_array());
    json_array_append_new(json_object_get(log->spans, phase),
                          json_pack("[ff]", from_ms / 1e3, to_ms / 1e3));
}

double log_number(const char *text)
{
    Number number;
    gboolean is_number = number_parse(text, strchr(text, '.') ? '.' : ',', &number);
    return is_number ? number.value : NAN;
}

int64_t log_date_ns(Log *log, const char *text)
{
    struct LogDates *dates = log->dates;
    Date date;
    if (!date_parse(text, dates->order, &date)) {
        double number = log_number(text);
        if (!(number >= 1e8) || !date_from_number(number, &date))
            return TABLE_NO_TIME;
    }
    if (date.is_ambiguous && !dates->order)
        log_reject(log, "'%s' may have the day or the month first (give --date-order dmy or mdy)",
                   text);
    dates->order = dates->order ? dates->order : date.order;
    return date_series_next(&dates->series, &date);
}

int64_t log_time_of_day_ns(Log *log, const char *text)
{
    char dated[64] = "1970-01-01 ";
    Date date;
    if (!strchr(text, ':') || g_strlcat(dated, text, sizeof dated) >= sizeof dated ||
        !date_parse(dated, ORDER_UNKNOWN, &date))
        return TABLE_NO_TIME;
    int64_t *latest_ns = &log->dates->of_day_ns;
    int64_t time_ns = *latest_ns / NS_PER_DAY * NS_PER_DAY + date.clock_ns;
    return *latest_ns = time_ns + (time_ns < *latest_ns - NS_PER_DAY / 2 ? NS_PER_DAY : 0);
}

const char *log_part_named(const char *name)
{
    static const char *const words[][2] = {
        {"dram", "dram|ram|mem|memory|dimm"},        {"gpu", "gpu"},
        {"cpu", "cpu|pkg|package|socket|processor"}, {"disk", "disk|hdd|ssd"},
        {"accelerator", "accelerator|fpga|mic|phi"}, {"node", "psu?|supply|outlet"},
    };
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        g_autofree char *pattern =
            g_strdup_printf("(?<![a-z])(?:%s)(?![a-z])[-_ #]*(\\d*)|(?<![a-z])(?:%s)(?=power|watt)",
                            words[i][1], words[i][1]);
        g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(regex, valid, 0, &match))
            continue;
        g_autofree char *number = g_match_info_fetch(match, 1);
        return number && *number ? channel_text("%s/%s", words[i][0], number) : words[i][0];
    }
    return NULL;
}

json_t *log_parse_event(Log *log, const char *line)
{
    if (strlen(line) > (size_t)JSON_LIMIT_MIB << 20) {
        log_reject(log, "the event is larger than the limit of %d MiB", JSON_LIMIT_MIB);
        return NULL;
    }
    json_error_t cause;
    json_t *event = json_loads(line, JSON_ALLOW_NUL, &cause);
    gboolean is_all = FALSE;
    if (!event && (*lines_ahead(log->lines, &is_all) || !is_all))
        log_reject(log, "not an event: %s", cause.text);
    return event;
}

gboolean log_matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}
