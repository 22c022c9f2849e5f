/* The serial records of a Watts Up meter: "#d,-,18,W,V,A,...;", in tenths of a watt. They come
 * once a second unless the meter was set otherwise, and have a time only if a logger put one first.
 */
#include <string.h>

#include "base/flag.h"
#include "meter/collectors/wattsup.h"
#include "runs/import/formats.h"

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
        double power_w = wattsup_power_w(record);

        *record = '\0';
        int64_t time_ns = log_date_ns(log, g_strstrip(g_strdelimit(line, "[],;\t", ' ')));
        if (n == 0 && time_ns == TABLE_NO_TIME)
            log->clock = LOG_CLOCK_ELAPSED;
        log_power(log, feed, log->clock == LOG_CLOCK_ELAPSED ? n * interval_ns : time_ns, power_w);
        n++;
    }
    if (log->clock == LOG_CLOCK_ELAPSED && !log->options->interval_ns)
        flag_add(log->flags, FLAG_CLOCK_ASSUMED,
                 "%s has no times, so its records are taken to be 1 s apart (see --interval)",
                 log->path);
}

const LogFormat WATTSUP_FORMAT = {.name = "wattsup",
                                  .rank = 2,
                                  .recognise = recognise,
                                  .read = read_records,
                                  .is_of_anything = TRUE};
