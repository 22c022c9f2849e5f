/* `nvidia-smi dmon`, once a second by default, and with the date and time if it ran with -o DT. */
#include <string.h>

#include "base/flag.h"
#include "base/table/row.h"
#include "runs/import/formats.h"

#define HEADER "(?m)^# *(date +)?(time +)?gpu +pwr"

static gboolean recognise(const char *head)
{
    return log_matches(HEADER, head);
}

/* The cells before the GPU's number are the date, if there are two, and the time. */
static int64_t read_time_ns(Log *log, const Row *row, int n_cells, const Feed *feed)
{
    int64_t interval_ns = log->options->interval_ns ? log->options->interval_ns : NS_PER_S;
    if (n_cells == 0)
        return (int64_t)feed->n * interval_ns;
    if (n_cells == 1)
        return log_time_of_day_ns(log, row_cell(row, 0));
    g_autofree char *both = g_strjoin(" ", row_cell(row, 0), row_cell(row, 1), NULL);
    return log_date_ns(log, both);
}

static void read_rows(Log *log)
{
    const char *head = lines_ahead(log->lines, &(gboolean){0});
    int gpu = log_matches("(?m)^# *date ", head) + log_matches("(?m)^#.*time +gpu", head);
    log->clock = gpu == 2 ? LOG_CLOCK_UNIX : gpu == 1 ? LOG_CLOCK_OF_DAY : LOG_CLOCK_ELAPSED;
    Row row;
    row_init(&row, SEPARATOR_BLANKS);
    for (char *line; (line = log_next_line(log));) {
        if (*line == '#' || !row_feed(&row, line, strlen(line)) ||
            !(log_number(row_cell(&row, gpu)) >= 0))
            continue;
        Feed *feed = log_feed(log, CHANNEL_POWER, channel_text("gpu/%s", row_cell(&row, gpu)));
        log_power(log, feed, read_time_ns(log, &row, gpu, feed),
                  log_number(row_cell(&row, gpu + 1)));
    }
    row_clear(&row);
    if (gpu == 0 && !log->options->interval_ns)
        flag_add(log->flags, FLAG_CLOCK_ASSUMED,
                 "%s has no times, so its rows are taken to be 1 s apart (see --interval)",
                 log->path);
}

const LogFormat NVIDIA_DMON_FORMAT = {
    .name = "nvidia-dmon", .rank = 3, .recognise = recognise, .read = read_rows};
