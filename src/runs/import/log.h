/* One foreign log, as its format's reader fills it in.
 *
 * A format is one file, with a function that recognises it and one that reads it, and a row in
 * formats.c. As with a table, the first failure stays with the log and ends its lines.
 */
#pragma once

#include "base/clock.h"
#include "base/json.h"
#include "base/table/lines.h"
#include "base/table/table.h"
#include "runs/import/feed.h"

#define NS_PER_DAY (86400 * NS_PER_S)

typedef struct {
    const char *store;
    char *format, *node, *tag, *sysroot; /* the user's text, or NULL */
    char **columns;                      /* "HEADING" or "PART=HEADING" */
    char *start;                         /* of logs that do not say */
    int64_t interval_ns;                 /* between the rows of logs with no times, or 0 */
    TableOptions table;
} ImportOptions;

typedef enum {
    LOG_CLOCK_UNIX,
    LOG_CLOCK_OF_DAY, /* since the midnight before the log began */
    LOG_CLOCK_ELAPSED,
} LogClock;

typedef struct Log Log;

typedef struct {
    const char *name;
    int rank; /* of two logs of the same part, the higher is believed */
    gboolean (*recognise)(const char *head); /* the start of the file, in lower case */
    void (*read)(Log *log);
    gboolean is_of_anything; /* the meter may be on a whole rack, or on a machine that is off */
} LogFormat;

struct Log {
    const ImportOptions *options;
    const LogFormat *format;
    char *path;
    char *part; /* what the user says that it measures, or NULL */
    Lines *lines;
    Table *table;
    GError *failure;
    GTimeZone *zone;
    struct LogDates *dates;

    LogClock clock;
    int64_t shift_ns; /* what makes its times Unix times */
    GPtrArray *feeds;
    char *node;
    json_t *spans;  /* for each phase's name, an array of [from, to] in Unix seconds */
    json_t *params; /* facts about the job */
    json_t *flags;
};

/* Reads a file of any format. `operand` is its path, or "PART=PATH". */
Log *log_read(const char *operand, const ImportOptions *options, GError **error);
void log_free(Log *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Log, log_free)

/* The functions below are for the formats' readers. */

char *log_next_line(Log *log);

/* Goes on reading as a table, which the log owns. NULL after a failure. */
Table *log_open_table(Log *log, TableOptions options);

/* Fails the log: for what is wrong with the whole file, or with the current line. */
void log_fail(Log *log, const char *format, ...) G_GNUC_PRINTF(2, 3);
void log_reject(Log *log, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The log's feed for a part (see meter/channel.h), made if need be. */
Feed *log_feed(Log *log, ChannelKind kind, const char *part);

/* Power at an instant, and energy over an interval. NAN is no reading. */
void log_power(Log *log, Feed *feed, int64_t time_ns, double power_w);
void log_energy(Log *log, Feed *feed, int64_t from_ns, int64_t to_ns, double energy_j);

/* Notes that a phase ran between two Unix times in milliseconds. */
void log_span(Log *log, const char *phase, double from_ms, double to_ms);

/* A date and time, or a Unix time, in nanoseconds. TABLE_NO_TIME if the text is neither. */
int64_t log_date_ns(Log *log, const char *text);

/* "14:05:30.25" since midnight, counting on past the next. TABLE_NO_TIME for other text. */
int64_t log_time_of_day_ns(Log *log, const char *text);

/* A number with either decimal mark and no thousands, as programs print them. NAN if it is none. */
double log_number(const char *text);

/* The part that a sensor's name suggests, such as "gpu/1" for "GPU1 Power". NULL for none. */
const char *log_part_named(const char *name);

/* A job log's events can be far longer than a table's rows. */
#define JOB_LOG_LINE_LIMIT (64 << 20)

/* A line of JSON. The last may be cut short, as in the log of a job that is still running. */
json_t *log_parse_event(Log *log, const char *line);

/* Whether a regular expression matches some bytes, in any letter case. */
gboolean log_matches(const char *pattern, const char *text);
