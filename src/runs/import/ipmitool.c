/* ipmitool in a loop: `sdr`, `sdr elist`, `sensor` or `dcmi power reading`. The time is on a line
 * before the readings, at the start of each line, or the BMC's own. */
#include <math.h>
#include <string.h>

#include "runs/import/formats.h"

#define DCMI_READING "instantaneous power reading"
#define DCMI_TIME "ipmi timestamp:"

typedef struct {
    Log *log;
    int64_t time_ns;   /* the latest that the logger wrote */
    double waiting_w;  /* a reading that waits for the BMC's time */
    GHashTable *feeds; /* by the sensor's name; NULL for one that is not used */
} IpmitoolReader;

static gboolean recognise(const char *head)
{
    return strstr(head, DCMI_READING) || log_matches(",[\\d.]+,watts,", head) ||
           log_matches("(?m)\\| *[\\d.,]+ *\\|? *watts *(\\||\\r?$)", head);
}

/* A supply's output is part of its input, and a fan or a limit is no component. */
static const char *part_of(const char *name)
{
    if (log_matches("out|fan|limit|cap|peak|max|min|avg|averag", name))
        return NULL;
    const char *part = log_part_named(name);
    gboolean is_whole =
        log_matches("consum|sys|total|node|meter|input|^(power|pwr)$|instant", name);
    return part ? part : is_whole ? "node" : NULL;
}

/* Of two sensors for one part, the first is used. */
static Feed *feed_for(IpmitoolReader *reader, const char *name)
{
    gpointer feed = NULL;
    if (g_hash_table_lookup_extended(reader->feeds, name, NULL, &feed))
        return feed;
    const char *part = part_of(name);
    guint n_feeds = reader->log->feeds->len;
    feed = part ? log_feed(reader->log, CHANNEL_POWER, part) : NULL;
    feed = reader->log->feeds->len > n_feeds ? feed : NULL;
    g_hash_table_insert(reader->feeds, g_strdup(name), feed);
    return feed;
}

static void add_reading(IpmitoolReader *reader, const char *name, int64_t time_ns, double power_w)
{
    Log *log = reader->log;
    Feed *feed = feed_for(reader, name);
    if (!feed)
        return;
    if (time_ns == TABLE_NO_TIME && log->options->interval_ns) {
        log->clock = LOG_CLOCK_ELAPSED;
        time_ns = (int64_t)feed->n * log->options->interval_ns;
    }
    if (time_ns == TABLE_NO_TIME)
        log_reject(log, "a reading has no time (log `date +%%s` before each, or give --interval)");
    log_power(log, feed, time_ns, power_w);
}

static void note_time(IpmitoolReader *reader, char *text)
{
    text += g_ascii_strncasecmp(text, "timestamp", strlen("timestamp")) ? 0 : strlen("timestamp");
    text = g_strstrip(g_strdelimit(text + strspn(text, " :|="), "[]|#\"", ' '));
    int64_t time_ns = log_date_ns(reader->log, text);
    reader->time_ns = time_ns == TABLE_NO_TIME ? reader->time_ns : time_ns;
}

static void read_sensor(IpmitoolReader *reader, char *line)
{
    g_auto(GStrv) cells = g_strsplit(line, "|", -1);
    for (char **cell = cells; *cell; cell++)
        g_strstrip(*cell);
    int64_t own_ns = log_date_ns(reader->log, cells[0]);
    char **name = cells + (own_ns != TABLE_NO_TIME);
    for (char **cell = name + (*name != NULL); *cell; cell++) {
        if (strcasestr(*cell, "watts")) {
            add_reading(reader, *name, name == cells ? reader->time_ns : own_ns,
                        log_number(g_ascii_isalpha(**cell) ? cell[-1] : *cell));
            return;
        }
    }
}

static void settle_dcmi(IpmitoolReader *reader, int64_t time_ns)
{
    if (!isnan(reader->waiting_w))
        add_reading(reader, DCMI_READING, time_ns, reader->waiting_w);
    reader->waiting_w = NAN;
}

static void read_line(IpmitoolReader *reader, char *line)
{
    char *reading = strcasestr(line, DCMI_READING), *stamp = strcasestr(line, DCMI_TIME);
    if (reading) {
        settle_dcmi(reader, TABLE_NO_TIME);
        *reading = '\0';
        note_time(reader, line);
        reading += strlen(DCMI_READING);
        reader->waiting_w = g_ascii_strtod(reading + strspn(reading, ": \t"), NULL);
        if (reader->time_ns != TABLE_NO_TIME)
            settle_dcmi(reader, reader->time_ns);
    }
    if (stamp && !isnan(reader->waiting_w)) {
        /* Some versions print the next field on the same line. */
        char *next = strcasestr(stamp, "sampling");
        if (next)
            *next = '\0';
        settle_dcmi(reader, log_date_ns(reader->log, g_strstrip(stamp + strlen(DCMI_TIME))));
    }
    if (reading || stamp)
        return;
    /* With -c, it prints commas. */
    if (strcasestr(line, ",watts,"))
        g_strdelimit(line, ",", '|');
    const char *bar = strchr(line, '|');
    if (bar && strcasestr(bar, "watts"))
        read_sensor(reader, line);
    else if (!bar || !strchr(bar + 1, '|'))
        note_time(reader, line);
}

static void read_loop(Log *log)
{
    g_autoptr(GHashTable) feeds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    IpmitoolReader reader = {
        .log = log, .time_ns = TABLE_NO_TIME, .waiting_w = NAN, .feeds = feeds};
    for (char *line; (line = log_next_line(log));)
        read_line(&reader, line);
    if (log->options->interval_ns || log->feeds->len == 0)
        settle_dcmi(&reader, TABLE_NO_TIME);
}

const LogFormat IPMITOOL_FORMAT = {
    .name = "ipmitool", .rank = 1, .recognise = recognise, .read = read_loop};
