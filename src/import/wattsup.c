/* The serial records of a Watts Up meter: "#d,-,18,W,V,A,...;", in tenths of a watt. They come
 * once a second unless the meter was set otherwise, and have a time only if a logger put one first.
 */
#include <math.h>
#include <string.h>

#include "base/flag.h"
#include "import/formats.h"

#define RECORD "#d[,;\\t]-[,;\\t]\\d+[,;\\t]"

static gboolean recognise(const char *head)
{
    return log_matches(RECORD, head);
}

static void read_records(Log *log)
{
    int64_t interval_ns = log->options->interval_ns ? log->options->interval_ns : NS_PER_S, n = 0;
    Feed *feed = log_feed(log, CHANNEL_POWER, log->part ? log->part : "node");
    lines_drop_nuls(log->lines);
    for (char *line; (line = log_next_line(log));) {
        char *record = strcasestr(line, "#d");
        if (!record || !record[2])
            continue;
        char *field = record;
        for (int i = 0; i < 3 && field; i++)
            field = strchr(field + 1, record[2]);
        char *end = NULL;
        double tenths = field ? g_ascii_strtod(field + 1, &end) : 0;
        gboolean is_whole = field && end > field + 1 && *end;

        *record = '\0';
        int64_t time_ns = log_date_ns(log, g_strstrip(g_strdelimit(line, "[],;\t", ' ')));
        if (n == 0 && time_ns == TABLE_NO_TIME)
            log->clock = LOG_CLOCK_ELAPSED;
        log_power(log, feed, log->clock == LOG_CLOCK_ELAPSED ? n * interval_ns : time_ns,
                  is_whole ? tenths / 10 : NAN);
        n++;
    }
    if (log->clock == LOG_CLOCK_ELAPSED && !log->options->interval_ns)
        flag_add(log->flags, "clock-assumed",
                 "%s has no times, so its records are taken to be 1 s apart (see --interval)",
                 log->path);
}

const LogFormat WATTSUP_FORMAT = {"wattsup", 2, recognise, read_records};
