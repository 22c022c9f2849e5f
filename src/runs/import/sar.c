/* sysstat, as `sadf -d` or `sadf -p` prints it. It records no power, only CPU use. */
#include <math.h>
#include <string.h>

#include "base/table/row.h"
#include "runs/import/formats.h"
#include "runs/import/load.h"

enum {
    HOST,
    INTERVAL,
    TIME,
    CPU,
    FIELD,
    VALUE
};

/* Time in which this machine's CPUs did no work. */
static const char *const IDLE_FIELDS[] = {"%iowait", "%steal", "%idle", NULL};

static gboolean recognise(const char *head)
{
    return log_matches("hostname\\W+interval\\W+timestamp|\\tall\\t%(user|usr)\\t", head);
}

static double idle_percent(const char *field, const char *value)
{
    g_autofree char *lower = g_ascii_strdown(field, -1);
    return g_strv_contains(IDLE_FIELDS, lower) ? log_number(value) : 0;
}

static void add_interval(LoadLog *load, const Row *row, double idle)
{
    Log *log = load->log;
    const char *host = row_cell(row, HOST);
    double interval_s = log_number(row_cell(row, INTERVAL));
    int64_t time_ns = log_date_ns(log, row_cell(row, TIME));
    if (!log->node)
        log->node = g_strdup(host);
    if (g_ascii_strcasecmp(log->node, host) != 0)
        log_reject(log, "'%s' is another host than '%s' (import each on its own)", host, log->node);
    else if (time_ns == TABLE_NO_TIME || !(interval_s < 1e8) || isnan(idle))
        log_reject(log, "not a whole row of CPU use");
    else if (interval_s > 0)
        load_log_add(load, time_ns - llround(interval_s * 1e9), time_ns, 1 - idle / 100);
}

/* Each section has a header of its own. Only that of CPU use ends in %idle. */
static void read_sections(Log *log)
{
    LoadLog load;
    if (!load_log_init(&load, log))
        return;
    Row row;
    row_init(&row, '\t');
    g_auto(GStrv) header = NULL;
    double idle = 0;
    for (char *line; (line = log_next_line(log));) {
        char *names = strcasestr(line, "hostname");
        if (names && strcasestr(names, "timestamp")) {
            row_clear(&row);
            row_init(&row, names[strcspn(names, ";,\t|")]);
            g_strfreev(header);
            row_feed(&row, g_strdelimit(names, "\"", ' '), strlen(names));
            header = row_cells(&row);
            continue;
        }
        if (!row_feed(&row, line, strlen(line)) || (log_number(row_cell(&row, CPU)) != -1 &&
                                                    g_ascii_strcasecmp(row_cell(&row, CPU), "all")))
            continue;
        const char *field = row_cell(&row, FIELD);
        idle += header ? 0 : idle_percent(field, row_cell(&row, VALUE));
        for (int i = FIELD, n = header ? (int)g_strv_length(header) : 0; i < n; i++) {
            idle += idle_percent(header[i], row_cell(&row, i));
            field = *header[i] ? header[i] : field;
        }
        if (g_ascii_strcasecmp(field, "%idle") == 0) {
            add_interval(&load, &row, idle);
            idle = 0;
        }
    }
    row_clear(&row);
    if (log->feeds->len == 0)
        log_fail(log, "has no CPU use (make it with `sadf -d FILE -- -u`)");
}

const LogFormat SAR_FORMAT = {
    .name = "sar", .rank = 0, .recognise = recognise, .read = read_sections};
