#include "base/table/layout.h"

#include <string.h>

#include "base/table/date.h"
#include "base/table/heading.h"
#include "base/table/number.h"
#include "base/table/row.h"

#define SAMPLE_ROWS 300
#define HEADER_WITHIN 100 /* rows */

/* The evidence that a row is the header, strongest first. */
typedef struct {
    int expected; /* columns that the caller named */
    int fitting;  /* rows below with as many cells */
    int names;
    int values;
} Evidence;

static void sample_row_clear(void *row)
{
    g_strfreev(((SampleRow *)row)->cells);
}

static gboolean is_value(const char *cell)
{
    Number number;
    Date date;
    return number_parse(cell, '.', &number) || date_parse(cell, ORDER_DAY_FIRST, &date);
}

/* Splits the sample into rows. With `uncomment`, the last comment above the first row is a row too,
 * since that is how NumPy writes a header. */
static GArray *split(const char *text, gboolean is_all, char separator, gboolean uncomment)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(SampleRow));
    g_array_set_clear_func(rows, sample_row_clear);
    Row row;
    row_init(&row, separator);
    for (long number = 1, first = 1; *text && rows->len < SAMPLE_ROWS; number++) {
        size_t length = strcspn(text, "\r\n");
        if (!text[length] && !is_all)
            break;
        g_autofree char *line = g_strndup(text, length);
        text += length + g_str_has_prefix(text + length, "\r\n");
        text += *text != '\0';
        if (uncomment && rows->len == 0 && *text != '#')
            memset(line, ' ', strspn(line, "#"));

        first = row.is_open ? first : number;
        if (g_ascii_strncasecmp(line + (*line == '"'), "sep=", 4) != 0 &&
            row_feed(&row, line, length)) {
            SampleRow sample = {.cells = row_cells(&row),
                                .n_cells = row.n_cells,
                                .width = row.width,
                                .first_line = first,
                                .last_line = number};
            g_array_append_val(rows, sample);
        }
    }
    row_clear(&row);
    return rows;
}

static int count_fitting(const TableLayout *layout, int header)
{
    const SampleRow *names = table_layout_row(layout, header);
    int fitting = 0;
    for (int i = header + 1; i < (int)layout->rows->len; i++) {
        const SampleRow *row = table_layout_row(layout, i);
        fitting += row->width <= names->n_cells && row->n_cells >= names->width;
    }
    return fitting;
}

static Evidence weigh(const TableLayout *layout, int i, const char *const *expected)
{
    const SampleRow *row = table_layout_row(layout, i);
    Evidence evidence = {.fitting = count_fitting(layout, i)};
    for (char **cell = row->cells; *cell; cell++) {
        if (is_value(*cell))
            evidence.values++;
        else
            evidence.names += **cell != '\0';
    }
    for (const char *const *name = expected; name && *name; name++) {
        char **cell = row->cells;
        while (*cell && !heading_match(*cell, *name))
            cell++;
        evidence.expected += *cell != NULL;
    }
    return evidence;
}

/* A later row replaces an earlier one as the header only if the earlier one looks like a title: it
 * has fewer names, or a gap below it. A header may lack one name, above a column of row labels. */
static gboolean displaces(const TableLayout *layout, int i, const Evidence *next,
                          const Evidence *old)
{
    if (next->expected != old->expected)
        return next->expected > old->expected;
    const SampleRow *header = table_layout_row(layout, layout->header);
    gboolean after_gap =
        table_layout_row(layout, i)->first_line > table_layout_row(layout, i - 1)->last_line + 1;
    gboolean values_follow = i + 1 < (int)layout->rows->len && weigh(layout, i + 1, NULL).values;
    if (next->values || (!next->expected && !values_follow && old->names > 1))
        return FALSE;
    return next->names > old->names + (old->names > 1 && !*header->cells[0]) ||
           (next->names == old->names && values_follow && (after_gap || header->n_cells == 1));
}

static Evidence find_header(TableLayout *layout, const char *const *expected)
{
    Evidence best = {0};
    int n_rows = (int)layout->rows->len;
    int least_width = layout->separator == SEPARATOR_NONE ? 1 : 2;
    for (int i = 0, data_rows = 0; i < MIN(n_rows, HEADER_WITHIN); i++) {
        Evidence evidence = weigh(layout, i, expected);
        gboolean fits = 2 * evidence.fitting >= n_rows - i - 1;
        gboolean is_named = evidence.names > evidence.values && fits && data_rows < 3;
        gboolean is_wide = table_layout_row(layout, i)->width >= least_width;
        data_rows += fits && is_wide && evidence.values && layout->header >= 0;
        if (is_wide && (evidence.expected || is_named) &&
            (layout->header < 0 || displaces(layout, i, &evidence, &best))) {
            layout->header = i;
            best = evidence;
        }
    }
    /* A last row of words is a remark, and not the header of an empty table. */
    if (!best.expected && layout->header > 0 && layout->header == n_rows - 1)
        layout->header = -1;
    return best;
}

static gboolean holds_units(const SampleRow *row)
{
    for (char **cell = row->cells; *cell; cell++) {
        if (!number_is_missing(*cell) && !heading_is_unit(*cell))
            return FALSE;
    }
    for (char **cell = row->cells; *cell; cell++) {
        if (heading_is_unit(*cell))
            return row->n_cells > 1;
    }
    return FALSE;
}

/* Finds the header and the data, and tells how well the layout's separator explains the text. */
static Evidence arrange(TableLayout *layout, const TableOptions *options)
{
    int n_rows = (int)layout->rows->len;
    if (options->no_header) {
        int n_cells = n_rows ? table_layout_row(layout, n_rows / 2)->n_cells : 0;
        return n_cells > 1 ? (Evidence){.expected = 0,
                                        .fitting = count_fitting(layout, n_rows / 2),
                                        .names = n_cells}
                           : (Evidence){0};
    }
    Evidence evidence = find_header(layout, options->columns);
    if (layout->header < 0)
        return (Evidence){0};
    layout->first_data = layout->header + 1;
    if (layout->first_data + 1 < n_rows &&
        holds_units(table_layout_row(layout, layout->first_data)) &&
        weigh(layout, layout->first_data + 1, NULL).values)
        layout->first_data++;
    layout->skip_lines = table_layout_row(layout, layout->first_data - 1)->last_line;
    return evidence;
}

/* Most text has blanks and comments, so a layout that splits on blanks or takes its header from a
 * comment is a last resort. */
static gboolean is_better(const Evidence *next, const Evidence *old, gboolean is_last_resort)
{
    if (is_last_resort && 2 * next->fitting < old->fitting)
        return FALSE;
    if (next->expected != old->expected)
        return next->expected > old->expected;
    if (!old->names || !next->names)
        return next->names > 0;
    return !is_last_resort && next->fitting > old->fitting;
}

static char declared_separator(const char *text)
{
    text += *text == '"';
    return g_ascii_strncasecmp(text, "sep=", 4) == 0 && text[4] && strchr(",;|\t ", text[4])
               ? text[4]
               : '\0';
}

TableLayout table_layout_detect(const char *text, gboolean is_all, const TableOptions *options)
{
    static const char separators[] = {'\t', ';', '|', ',', SEPARATOR_BLANKS, SEPARATOR_NONE};
    char known = options->separator ? options->separator : declared_separator(text);
    TableLayout best = {0};
    Evidence best_evidence = {0};
    for (size_t i = 0; i < (known ? 1 : sizeof separators); i++) {
        char separator = known ? known : separators[i];
        gboolean is_vague = separator == SEPARATOR_BLANKS || separator == SEPARATOR_NONE;
        if (best.rows && !is_vague && !strchr(text, separator))
            continue;
        for (int uncomment = 0; uncomment <= (*text == '#' && !options->no_header); uncomment++) {
            TableLayout layout = {.separator = separator,
                                  .rows = split(text, is_all, separator, uncomment),
                                  .header = -1};
            Evidence evidence = arrange(&layout, options);
            if (!best.rows || is_better(&evidence, &best_evidence, is_vague || uncomment)) {
                table_layout_clear(&best);
                best = layout;
                best_evidence = evidence;
            } else {
                table_layout_clear(&layout);
            }
        }
    }
    if (options->no_header && declared_separator(text))
        best.skip_lines = 1;
    return best;
}

void table_layout_clear(TableLayout *layout)
{
    g_clear_pointer(&layout->rows, g_array_unref);
}
