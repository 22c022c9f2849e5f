#include "runs/import/align.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/flag.h"
#include "base/table/date.h"

TimeWindow align_window(const Log *log, const Feed *feed)
{
    return (TimeWindow){feed->first.time_ns + log->shift_ns, feed->last.time_ns + log->shift_ns};
}

static TimeWindow window_of(const Log *log)
{
    TimeWindow all = {INT64_MAX, INT64_MIN};
    for (guint i = 0; i < log->feeds->len; i++) {
        TimeWindow own = align_window(log, log->feeds->pdata[i]);
        all = (TimeWindow){MIN(all.from_ns, own.from_ns), MAX(all.to_ns, own.to_ns)};
    }
    return all;
}

static int64_t guess_start_ns(const Log *log)
{
    struct stat status;
    TimeWindow window = window_of(log);
    int64_t end_s = stat(log->path, &status) == 0 ? status.st_mtime : time(NULL);
    return end_s * NS_PER_S - (window.to_ns - window.from_ns);
}

/* A log with only times of day is placed on the day that brings its start nearest to `start_ns`. */
static void place(Log *log, int64_t start_ns)
{
    int64_t first_ns = window_of(log).from_ns;
    if (log->clock == LOG_CLOCK_OF_DAY) {
        DateSeries series = {.zone = log->zone};
        Date date = {.clock_ns = start_ns / NS_PER_DAY * NS_PER_DAY + first_ns};
        int64_t early_ns = start_ns - date_series_next(&series, &date);
        date.clock_ns += ((early_ns + 5 * NS_PER_DAY / 2) / NS_PER_DAY - 2) * NS_PER_DAY;
        start_ns = date_series_next(&(DateSeries){.zone = log->zone}, &date);
    }
    log->shift_ns = start_ns - first_ns;
}

static char *describe(const Log *log)
{
    TimeWindow window = window_of(log);
    g_autoptr(GDateTime) from = g_date_time_new_from_unix_utc(window.from_ns / NS_PER_S);
    g_autofree char *text = g_date_time_format(from, "%Y-%m-%d %H:%M:%S");
    return g_strdup_printf("%s (%s from %s UTC)", log->path,
                           quantity_format(ns_to_s(window.to_ns - window.from_ns), UNIT_S).text,
                           text);
}

static gboolean check_overlap(const Log *first, const Log *log, GError **error)
{
    TimeWindow a = window_of(first), b = window_of(log);
    if (a.from_ns < b.to_ns && b.from_ns < a.to_ns)
        return TRUE;
    g_autofree char *one = describe(first), *other = describe(log);
    return error_input(
        error, "%s and %s have no time in common (check --timezone, or import each on its own)",
        one, other);
}

gboolean align_logs(GPtrArray *logs, GError **error)
{
    Log *first = logs->pdata[0];
    for (guint i = 1; i < logs->len; i++) {
        if (((Log *)logs->pdata[i])->clock < first->clock)
            first = logs->pdata[i];
    }
    const char *start = first->options->start;
    int64_t given_ns = start ? log_date_ns(first, start) : TABLE_NO_TIME;
    if (start && (given_ns == TABLE_NO_TIME || first->failure))
        return error_input(error, "--start: write '%s' like 2024-01-31 14:05:00", start);
    if (first->clock != LOG_CLOCK_UNIX)
        place(first, start ? given_ns : guess_start_ns(first));

    for (guint i = 0; i < logs->len; i++) {
        Log *log = logs->pdata[i];
        if (log != first && log->clock != LOG_CLOCK_UNIX)
            place(log, start ? given_ns : window_of(first).from_ns);
        if (log->clock != LOG_CLOCK_UNIX && !start && log == first)
            flag_add(log->flags, FLAG_CLOCK_ASSUMED,
                     "%s has no dates, so it is dated by when the file was written (see --start)",
                     log->path);
        else if (log->clock == LOG_CLOCK_ELAPSED && !start)
            flag_add(log->flags, FLAG_CLOCK_ASSUMED,
                     "%s has no dates, so it is taken to start with %s (see --start)", log->path,
                     first->path);
        if (!check_overlap(first, log, error))
            return FALSE;
    }
    return TRUE;
}
