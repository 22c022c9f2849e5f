/* Any table of times and watts, such as a wall meter's. */
#include <math.h>
#include <string.h>

#include "base/table/date.h"
#include "base/table/heading.h"
#include "runs/import/formats.h"

static const char *const TIME = "timestamp|time stamp|datetime|date time|time|t|ts|epoch|unix time";
static const char *const POWER = "power|watts|watt|power_w|p|w|active power|power_kw";
static const char *const DATE = "date|day";
static const char *const SUBJECT = "node|host|hostname|gpu|device|sensor|channel|outlet";

#define LIKE_TIME "time|date|elapsed|^sec|^ms$"
#define LIKE_POWER "power|pwr|watts?(?!.?h)|leistung|[_ (\\[][km]?w[)\\]]?$|^[pw]$|^p *[(\\[]"
#define LIKE_ENERGY "energy|joule|[_ (\\[][kmu]?(j|wh)[)\\]]?$"
#define LIKE_NO_READING                                                                            \
    "limit|cap\\b|cap_|budget|factor|fct|max|min\\b|min_|peak|apparent|reactive|state|tdp|cycle"

/* Numbers from here on are Unix times, and those in this range may be a spreadsheet's days. */
#define LEAST_UNIX_TIME 1e8
#define IS_LIKE_DAYS(number) ((number) >= 30000 && (number) < 60000 && (number) != floor(number))
#define LONGEST_STEP_IN_DAYS_NS (3 * 3600 * NS_PER_S)

typedef enum {
    TIME_UNDECIDED,
    TIME_ROWS,
    TIME_DATES,
    TIME_DAYS,
    TIME_OF_DAY,
    TIME_ELAPSED
} TimeKind;

typedef struct {
    int index;
    double factor; /* for a unit that ends its name, as in "power_kw" */
    Feed *feed;
    Point before; /* a counter's last reading */
} WattsColumn;

typedef struct {
    Log *log;
    Table *table;
    int time, date, subject;
    TimeKind kind;
    double time_factor;
    int64_t previous_ns, n_rows;
    GArray *columns;
} WattsReader;

/* 0 if the name ends in no such unit. In lower case, "mw" is milliwatts. */
static double suffix_factor(const char *heading, Unit unit)
{
    const char *mark = strrchr(heading, '_');
    g_autofree char *bracketed = heading_unit(heading);
    if (!mark || bracketed)
        return 0;
    const char *suffix = mark + 1;
    return strcmp(suffix, "uw") == 0 || strcmp(suffix, "uj") == 0   ? 1e-6
           : strcmp(suffix, "mw") == 0 || strcmp(suffix, "mj") == 0 ? 1e-3
                                                                    : quantity_factor(suffix, unit);
}

static void add_column(WattsReader *reader, int index, const char *part, ChannelKind kind)
{
    Log *log = reader->log;
    const char *heading = table_heading(reader->table, index);
    part = part ? part : log->part ? log->part : log_part_named(heading);
    /* Beside a column that numbers the GPU, plain "power" is that GPU's. */
    part = part ? part : log_part_named(table_heading(reader->table, reader->subject));
    double factor = suffix_factor(heading, kind == CHANNEL_POWER ? UNIT_W : UNIT_J);
    WattsColumn column = {.index = index,
                          .factor = factor ? factor : 1,
                          .feed = log_feed(log, kind, part ? part : "node"),
                          .before = {0, NAN}};
    for (guint i = 0; i < reader->columns->len; i++) {
        const WattsColumn *other = &g_array_index(reader->columns, WattsColumn, i);
        if (other->feed == column.feed)
            log_fail(log,
                     "has both '%s' and '%s' for the %s (choose with --column, or say what each "
                     "measures with --column PART=NAME)",
                     table_heading(reader->table, other->index), heading,
                     column.feed->channel.part);
    }
    g_array_append_val(reader->columns, column);
}

static void add_chosen_columns(WattsReader *reader)
{
    Log *log = reader->log;
    for (char **choice = log->options->columns; *choice && !log->failure; choice++) {
        g_auto(GStrv) sides = g_strsplit(*choice, "=", 2);
        const char *name = sides[g_strv_length(sides) > 1];
        int index = 0;
        if (table_require(reader->table, name ? name : "", &index, &log->failure))
            add_column(reader, index, name == sides[0] ? NULL : sides[0],
                       log_matches(LIKE_ENERGY, name) ? CHANNEL_COUNTER : CHANNEL_POWER);
    }
}

static void add_columns_like(WattsReader *reader, const char *pattern, ChannelKind kind)
{
    for (int i = 0; i < table_n_columns(reader->table); i++) {
        const char *heading = table_heading(reader->table, i);
        if (log_matches(pattern, heading) && !log_matches(LIKE_NO_READING, heading))
            add_column(reader, i, NULL, kind);
    }
}

static void find_columns(WattsReader *reader)
{
    Table *table = reader->table;
    reader->subject = table_column(table, SUBJECT);
    for (int i = table_n_columns(table); i-- > 0;) {
        if (heading_match(table_heading(table, i), DATE))
            reader->date = i;
        else if (heading_match(table_heading(table, i), TIME))
            reader->time = i;
    }
    for (int i = 0; reader->time < 0 && i < table_n_columns(table); i++) {
        if (i != reader->date && log_matches(LIKE_TIME, table_heading(table, i)))
            reader->time = i;
    }
    reader->time = reader->time < 0 ? reader->date : reader->time;

    if (reader->log->options->columns)
        add_chosen_columns(reader);
    else
        add_columns_like(reader, LIKE_POWER, CHANNEL_POWER);
    if (reader->columns->len == 0)
        add_columns_like(reader, LIKE_ENERGY, CHANNEL_COUNTER);

    if (reader->columns->len == 0)
        log_fail(reader->log, "is in no known format, and has no column of power (name one with "
                              "--column, or see 'joulery import --help')");
}

static TimeKind decide_time(WattsReader *reader)
{
    if (reader->time < 0 && reader->log->options->interval_ns)
        return TIME_ROWS;
    /* Under any other heading, only a date or a clock proves that the first column is the time. */
    gboolean is_named = reader->time >= 0;
    reader->time = MAX(reader->time, 0);
    const char *text = table_text(reader->table, reader->time);
    const char *heading = table_heading(reader->table, reader->time);
    g_autofree char *bracketed = heading_unit(heading);
    double factor = suffix_factor(heading, UNIT_S), number = log_number(text);
    reader->time_factor = factor ? factor : 1;
    if (log_time_of_day_ns(reader->log, text) != TABLE_NO_TIME)
        return TIME_OF_DAY;
    if (date_parse(text, ORDER_UNKNOWN, &(Date){0}) || !(number < LEAST_UNIX_TIME))
        return TIME_DATES;
    if (!is_named)
        log_fail(reader->log, "has no column of times (name it 'time', or give --interval)");
    gboolean has_unit = factor || bracketed || log_matches("elapsed|sec", heading);
    return IS_LIKE_DAYS(number) && !has_unit ? TIME_DAYS : TIME_ELAPSED;
}

static int64_t read_time_of_day_ns(WattsReader *reader)
{
    const char *text = table_text(reader->table, reader->time);
    if (reader->date < 0)
        return log_time_of_day_ns(reader->log, text);
    g_autofree char *both = g_strconcat(table_text(reader->table, reader->date), " ", text, NULL);
    return log_date_ns(reader->log, both);
}

static int64_t read_time_ns(WattsReader *reader)
{
    if (reader->kind == TIME_UNDECIDED) {
        reader->kind = decide_time(reader);
        if (reader->kind == TIME_ROWS || reader->kind == TIME_ELAPSED)
            reader->log->clock = LOG_CLOCK_ELAPSED;
        else if (reader->kind == TIME_OF_DAY && reader->date < 0)
            reader->log->clock = LOG_CLOCK_OF_DAY;
    }
    if (reader->kind == TIME_ROWS)
        return reader->n_rows * reader->log->options->interval_ns;
    if (reader->kind == TIME_OF_DAY)
        return read_time_of_day_ns(reader);
    if (reader->kind == TIME_ELAPSED) {
        double time_s =
            reader->time_factor * table_quantity(reader->table, reader->time, UNIT_S, "s");
        return fabs(time_s) < 1e9 ? llround(time_s * 1e9) : TABLE_NO_TIME;
    }
    int64_t time_ns = table_time_ns(reader->table, reader->time);
    if (reader->kind == TIME_DAYS && reader->previous_ns &&
        time_ns > reader->previous_ns + LONGEST_STEP_IN_DAYS_NS)
        table_reject(reader->table, reader->time,
                     "may be seconds or a spreadsheet's days (name the column time_s for seconds)");
    return reader->previous_ns = time_ns;
}

static void read_cell(WattsReader *reader, WattsColumn *column, int64_t time_ns)
{
    gboolean is_power = column->feed->channel.kind == CHANNEL_POWER;
    double value =
        column->factor * table_quantity(reader->table, column->index, is_power ? UNIT_W : UNIT_J,
                                        is_power ? "W" : "J");
    if (is_power) {
        log_power(reader->log, column->feed, time_ns, value);
    } else if (value < column->before.value) {
        table_reject(reader->table, column->index, "falls, but energy must be a running total");
    } else if (!isnan(value)) {
        if (!isnan(column->before.value))
            log_energy(reader->log, column->feed, column->before.time_ns, time_ns,
                       value - column->before.value);
        column->before = (Point){time_ns, value};
    }
}

/* Meters sign off with a remark, which has no digit where a time or a reading would. */
static gboolean has_reading(const WattsReader *reader)
{
    const char *time = table_text(reader->table, reader->time);
    for (guint i = 0; i < reader->columns->len; i++) {
        int column = g_array_index(reader->columns, WattsColumn, i).index;
        if (strpbrk(table_text(reader->table, column), G_CSET_DIGITS) ||
            (!table_is_missing(reader->table, column) &&
             (reader->time < 0 || strpbrk(time, G_CSET_DIGITS))))
            return TRUE;
    }
    return FALSE;
}

static void read_rows(WattsReader *reader)
{
    g_autofree char *subject = NULL;
    for (; !reader->log->failure && table_next(reader->table); reader->n_rows++) {
        if (!has_reading(reader))
            continue;
        const char *own = table_text(reader->table, reader->subject);
        if (!subject)
            subject = g_strdup(own);
        else if (reader->subject >= 0 && strcmp(own, subject) != 0 && !heading_match(own, subject))
            table_reject(reader->table, reader->subject,
                         "differs from '%s' above (give each its own file or column)", subject);
        int64_t time_ns = read_time_ns(reader);
        for (guint i = 0; i < reader->columns->len; i++)
            read_cell(reader, &g_array_index(reader->columns, WattsColumn, i), time_ns);
    }
}

/* Two cells of which the second is a number, from the very first line. */
static gboolean is_bare(const char *head)
{
    return log_matches("^\\s*\\d[-\\d.:/ TZ+]*[,;\\t ] *\\d+([.,]\\d+)? *\\r?\\n", head);
}

static void read_table(Log *log)
{
    gboolean bare = is_bare(lines_ahead(log->lines, &(gboolean){0}));
    TableOptions options = {.columns = (const char *const[]){TIME, POWER, NULL}, .no_header = bare};
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(WattsColumn));
    WattsReader reader = {.log = log,
                          .table = log_open_table(log, options),
                          .time = bare ? 0 : -1,
                          .date = -1,
                          .subject = -1,
                          .columns = columns};
    if (!reader.table)
        return;
    if (bare)
        add_column(&reader, table_n_columns(reader.table) - 1, NULL, CHANNEL_POWER);
    else
        find_columns(&reader);
    if (bare && table_n_columns(reader.table) != 2)
        log_fail(log, "has no header (add a row that names the columns time and power)");
    read_rows(&reader);
}

static gboolean recognise(G_GNUC_UNUSED const char *head)
{
    return TRUE;
}

const LogFormat TABLE_FORMAT = {
    .name = "table", .rank = 2, .recognise = recognise, .read = read_table, .is_of_anything = TRUE};
