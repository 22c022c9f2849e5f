/* The Standard Workload Format of the Parallel Workloads Archive: a job on each line, with -1 for
 * what is not known, and a header in comments. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "plan/sim/log.h"

enum {
    ID,
    SUBMIT,
    RUNTIME = 3,
    ALLOCATED,
    REQUESTED = 7,
    ESTIMATE,
    APPLICATION = 13,
    N_FIELDS,
};

static const char *header_value(const char *comment, const char *key)
{
    comment += strspn(comment, "; \t");
    size_t length = strlen(key);
    if (g_ascii_strncasecmp(comment, key, length) != 0 || !strchr(": \t", comment[length]))
        return NULL;
    return comment + length + strspn(comment + length, ": \t");
}

static void read_header(JobLog *log, char *comment)
{
    const char *value = NULL;
    g_strchomp(comment);
    if ((value = header_value(comment, "MaxProcs")) ||
        (log->nodes == 0 && (value = header_value(comment, "MaxNodes")))) {
        gint64 nodes = g_ascii_strtoll(value, NULL, 10);
        log->nodes = nodes > 0 && nodes <= 1000000000 ? (int)nodes : log->nodes;
    } else if ((value = header_value(comment, "UnixStartTime"))) {
        gint64 origin_s = g_ascii_strtoll(value, NULL, 10);
        log->origin_s = origin_s > 0 ? (double)origin_s : NAN;
    } else if ((value = header_value(comment, "TimeZoneString"))) {
        log->zone = g_string_chunk_insert(log->texts, value);
    }
}

static gboolean is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static int split(char *line, char **fields)
{
    int n = 0;
    while (n < N_FIELDS) {
        while (is_blank(*line))
            line++;
        if (!*line)
            break;
        fields[n++] = line;
        while (*line && !is_blank(*line))
            line++;
        if (*line)
            *line++ = '\0';
    }
    return n;
}

/* NAN for anything but a number. Nearly all are whole, which strtod is slow at. */
static double read_number(const char *text)
{
    char *end = NULL;
    double value = (double)strtoll(text, &end, 10);
    if (*end)
        value = g_ascii_strtod(text, &end);
    return *end ? NAN : value;
}

gboolean swf_read(JobLog *log, Lines *lines, GError **error)
{
    g_autoptr(GError) cause = NULL;
    for (char *line; (line = lines_next(lines, &(size_t){0}, &cause));) {
        line += strspn(line, " \t");
        if (*line == ';' || *line == '#') {
            read_header(log, line + 1);
            continue;
        }
        if (!is_blank(line[strcspn(line, " \t,;")]))
            g_strdelimit(line, ",;", ' '); /* as a spreadsheet saves it */
        char *fields[N_FIELDS];
        int n = split(line, fields);
        gboolean is_title = n > 0 && g_ascii_isalpha(*fields[ID]) && log->jobs->len == 0 &&
                            (n <= SUBMIT || isnan(read_number(fields[SUBMIT])) || n <= ESTIMATE);
        if (n == 0 || is_title)
            continue;
        const char *fault = "has too few fields";
        if (n > ESTIMATE) {
            gboolean has_app = n > APPLICATION && *fields[APPLICATION] != '-';
            LoggedJob job = {.id = fields[ID],
                             .app = has_app ? fields[APPLICATION] : NULL,
                             .submit_s = read_number(fields[SUBMIT]),
                             .run_s = read_number(fields[RUNTIME]),
                             .estimate_s = read_number(fields[ESTIMATE])};
            double nodes = read_number(fields[REQUESTED]);
            nodes = nodes <= 0 ? read_number(fields[ALLOCATED]) : nodes;
            fault = isnan(job.submit_s + job.run_s + job.estimate_s + nodes)
                        ? "has text in place of a time or a size"
                        : job_log_add(log, job, nodes);
        }
        if (fault)
            return error_input(error,
                               "%s: line %ld %s (a log is in the Standard Workload Format, or from "
                               "'sacct --parsable2' with its header)",
                               lines_name(lines), lines_number(lines), fault);
    }
    if (!cause)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
}
