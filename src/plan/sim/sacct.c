/* What `sacct` prints, with any columns in any order: parsable, in fixed columns, or saved again by
 * a spreadsheet. Slurm quotes nothing, so its own formats are split here. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/quantity.h"
#include "base/table/date.h"
#include "base/table/heading.h"
#include "plan/sim/log.h"

enum {
    ID,
    SUBMIT,
    START,
    END,
    ELAPSED,
    LIMIT,
    LIMIT_MIN,
    NODES,
    ASKED,
    TRES,
    STATE,
    NAME,
    N_COLUMNS
};

/* The accepted headings of each column, the preferred one first. */
static const char *const COLUMNS[N_COLUMNS][3] = {
    [ID] = {"JobID", "JobIDRaw"},
    [SUBMIT] = {"Submit"},
    [START] = {"Start"},
    [END] = {"End"},
    [ELAPSED] = {"ElapsedRaw", "Elapsed"},
    [LIMIT] = {"Timelimit"},
    [LIMIT_MIN] = {"TimelimitRaw"},
    [NODES] = {"NNodes", "AllocNodes"},
    [ASKED] = {"ReqNodes"},
    [TRES] = {"AllocTRES", "ReqTRES"},
    [STATE] = {"State"},
    [NAME] = {"JobName"},
};

typedef struct {
    JobLog *log;
    int at[N_COLUMNS];
    const char *cells[N_COLUMNS]; /* of one row; "" where there is none */
    Table *table;                 /* that the row is from, or NULL */
    GTimeZone *zone;
} SacctReader;

static gboolean find_columns(SacctReader *reader, const char *const *headings, const char *name,
                             GError **error)
{
    int *at = reader->at;
    for (int column = 0; column < N_COLUMNS; column++) {
        at[column] = -1;
        for (const char *const *known = COLUMNS[column]; *known && at[column] < 0; known++) {
            for (int i = 0; headings[i] && at[column] < 0; i++)
                at[column] = heading_match(headings[i], *known) ? i : -1;
        }
    }
    const char *lacking = at[ID] < 0                                          ? "JobID"
                          : at[SUBMIT] < 0                                    ? "Submit"
                          : at[ELAPSED] < 0 && (at[START] < 0 || at[END] < 0) ? "Elapsed"
                          : at[NODES] < 0 && at[ASKED] < 0 && at[TRES] < 0    ? "NNodes"
                                                                              : NULL;
    return !lacking || error_input(error,
                                   "%s has no column %s (use 'sacct --allusers --parsable2 "
                                   "--format=JobID,JobName,Submit,Elapsed,Timelimit,NNodes,State')",
                                   name, lacking);
}

/* Slurm has several words for a figure that there is not. */
static gboolean is_absent(const char *cell)
{
    static const char *const WORDS[] = {"",        "unknown", "none",           "unlimited",
                                        "invalid", "n/a",     "partition_limit"};
    for (size_t i = 0; i < G_N_ELEMENTS(WORDS) && !g_ascii_isdigit(*cell); i++) {
        if (g_ascii_strcasecmp(cell, WORDS[i]) == 0)
            return TRUE;
    }
    return FALSE;
}

/* These three give -1 for a figure that is absent, and NAN for one that cannot be read. */
static double read_time_s(SacctReader *reader, int column)
{
    const char *cell = reader->cells[column];
    if (is_absent(cell))
        return -1;
    if (reader->table)
        return floor((double)table_time_ns(reader->table, reader->at[column]) / 1e9 + 0.5);
    Date date;
    char *end = NULL;
    double number = g_ascii_strtod(cell, &end);
    if (*end ? !date_parse(cell, ORDER_UNKNOWN, &date) || date.is_ambiguous
             : !date_from_number(number, &date))
        return NAN;
    return floor((double)date_series_next(&(DateSeries){.zone = reader->zone}, &date) / 1e9 + 0.5);
}

static double read_duration_s(const char *cell, double unit_s)
{
    return is_absent(cell) ? -1 : quantity_clock_duration_s(cell, unit_s);
}

/* "512", or "2K" for 2048, or the first of a range. */
static double read_count(const char *cell)
{
    if (is_absent(cell))
        return -1;
    char *end = NULL;
    double count = g_ascii_strtod(cell, &end);
    char suffix = g_ascii_toupper(*end);
    if (end == cell || !strchr("KM-,", suffix))
        return NAN;
    return round(count * (suffix == 'K' ? 1024 : suffix == 'M' ? 1024 * 1024 : 1));
}

static double read_nodes(const char *const *cells)
{
    const char *tres = strstr(cells[TRES], "node=");
    double nodes = read_count(cells[NODES]);
    nodes = nodes <= 0 ? read_count(cells[ASKED]) : nodes;
    return nodes <= 0 && tres ? read_count(tres + strlen("node=")) : nodes;
}

/* Returns what is wrong with the row, or NULL. */
static const char *add_row(SacctReader *reader)
{
    const char *const *cells = reader->cells;
    if (!g_ascii_isdigit(*cells[ID]) || strchr(cells[ID], '.'))
        return NULL; /* a step, a rule, or the header of a second dump */
    LoggedJob job = {.id = cells[ID],
                     .app = cells[NAME],
                     .submit_s = read_time_s(reader, SUBMIT),
                     .run_s = read_duration_s(cells[ELAPSED], 1),
                     .estimate_s = *cells[LIMIT] ? read_duration_s(cells[LIMIT], 60)
                                                 : read_duration_s(cells[LIMIT_MIN], 60)};
    if (job.run_s < 0) {
        double start_s = read_time_s(reader, START), end_s = read_time_s(reader, END);
        job.run_s = start_s < 0 || end_s < 0 ? 0 : end_s - start_s;
    }
    if (g_ascii_strncasecmp(cells[STATE], "RUNNING", strlen("RUNNING")) == 0)
        job.run_s = 0; /* how long it takes is not known yet */
    double nodes = read_nodes(cells);
    return isnan(job.submit_s)     ? "has a Submit that is not a date like 2024-01-31T14:05:00"
           : isnan(job.run_s)      ? "has a runtime that cannot be read"
           : isnan(job.estimate_s) ? "has a time limit that cannot be read"
           : isnan(nodes)          ? "has a number of nodes that cannot be read"
                                   : job_log_add(reader->log, job, nodes);
}

static gboolean read_table(SacctReader *reader, Lines *lines, TableOptions options, GError **error)
{
    options.columns = (const char *const[]){"JobID|JobIDRaw", "Submit", NULL};
    g_autoptr(Table) table = reader->table = table_from_lines(lines, &options, error);
    if (!table)
        return FALSE;
    g_autofree const char **headings = g_new0(const char *, table_n_columns(table) + 1);
    for (int i = 0; i < table_n_columns(table); i++)
        headings[i] = table_heading(table, i);
    if (!find_columns(reader, headings, table_name(table), error))
        return FALSE;
    while (table_next(table)) {
        for (int column = 0; column < N_COLUMNS; column++)
            reader->cells[column] = table_text(table, reader->at[column]);
        const char *fault = add_row(reader);
        if (fault)
            table_reject(table, -1, "the job %s", fault);
    }
    return table_finish(table, error);
}

/* Cuts a line where the rule of dashes under the header has its gaps. */
static GStrv split_fixed(const char *line, const char *rule)
{
    GPtrArray *cells = g_ptr_array_new();
    size_t length = strlen(line);
    for (size_t from = 0, width; (width = strspn(rule + from, "-")) > 0;
         from += width + strspn(rule + from + width, " "))
        g_ptr_array_add(cells, g_strndup(line + MIN(from, length), width));
    g_ptr_array_add(cells, NULL);
    return (GStrv)g_ptr_array_free(cells, FALSE);
}

/* A cell of free text may hold bars and line breaks. Extra cells go to the first such column. */
static int find_free_text(char *const *headings)
{
    const char *const names[] = {"SubmitLine", "Constraints", "JobName", "Comment"};
    for (size_t n = 0; n < G_N_ELEMENTS(names); n++) {
        for (int i = 0; headings[i]; i++) {
            if (heading_match(headings[i], names[n]))
                return i;
        }
    }
    return -1;
}

static const char *add_cells(SacctReader *reader, char **cells, int n_headings, int free_text)
{
    int extra = (int)g_strv_length(cells) - n_headings;
    if (extra > 0 && free_text < 0)
        return "has more cells than the header";
    for (int column = 0; column < N_COLUMNS; column++) {
        int at = reader->at[column];
        reader->cells[column] = at < 0 ? "" : g_strstrip(cells[at > free_text ? at + extra : at]);
    }
    return add_row(reader);
}

static gboolean read_slurms_own(SacctReader *reader, Lines *lines, const char *header,
                                const char *rule, GError **error)
{
    g_auto(GStrv) headings = *rule ? split_fixed(header, rule) : g_strsplit(header, "|", -1);
    int n_headings = (int)g_strv_length(headings);
    for (int i = 0; i < n_headings; i++)
        g_strstrip(headings[i]);
    if (!find_columns(reader, (const char *const *)headings, lines_name(lines), error))
        return FALSE;

    int free_text = find_free_text(headings);
    g_autoptr(GString) record = g_string_new("");
    g_autoptr(GError) cause = NULL;
    gboolean is_below_header = FALSE;
    const char *fault = NULL;
    for (char *line; !fault && (line = lines_next(lines, &(size_t){0}, &cause));) {
        gboolean is_row = is_below_header &&
                          (record->len || g_ascii_isdigit(*line) || *rule || reader->at[ID] > 0);
        is_below_header |= strcmp(line, header) == 0;
        if (!is_row)
            continue;
        g_string_append(record, line);
        g_auto(GStrv) cells =
            *rule ? split_fixed(record->str, rule) : g_strsplit(record->str, "|", -1);
        /* A short line goes on in the next, unless it is the rest of a last column. */
        if ((int)g_strv_length(cells) >= n_headings)
            fault = add_cells(reader, cells, n_headings, free_text);
        else if (free_text < 0 && *g_strstrip(line))
            fault = "has fewer cells than the header";
        else if ((int)g_strv_length(cells) == free_text + 1 && record->len < LINE_LIMIT)
            continue;
        g_string_truncate(record, 0);
    }
    if (fault)
        return error_input(error, "%s: line %ld %s", lines_name(lines), lines_number(lines), fault);
    if (!cause)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
}

gboolean sacct_read(JobLog *log, Lines *lines, TableOptions options, GError **error)
{
    g_autoptr(Lines) owned = lines;
    g_autoptr(GTimeZone) zone = date_zone_new(options.timezone, error);
    if (!zone)
        return FALSE;
    SacctReader reader = {.log = log, .zone = zone};
    g_autoptr(GRegex) regex =
        g_regex_new("(*ANYCRLF)^(?=.*\\bjobid)(?|([^\"\\r\\n]*?\\|.*)$()|(.*)\\R(-+ [- ]+)$)",
                    G_REGEX_CASELESS | G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, lines_ahead(lines, &(gboolean){0}), 0, &match))
        return read_table(&reader, g_steal_pointer(&owned), options, error);
    g_autofree char *header = g_match_info_fetch(match, 1), *rule = g_match_info_fetch(match, 2);
    return read_slurms_own(&reader, lines, header, rule, error);
}
