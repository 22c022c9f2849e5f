#include "base/table/table.h"

#include <string.h>

#include "base/error.h"
#include "base/table/heading.h"
#include "base/table/private.h"

#define QUOTED_BYTES 60 /* of a cell, in a message */

static gboolean read_header(Table *table, const TableLayout *layout, GError **error)
{
    const char *name = table_name(table);
    if (!table->has_header) {
        for (guint i = 0; i < layout->rows->len; i++)
            table->n_columns = MAX(table->n_columns, table_layout_row(layout, (int)i)->n_cells);
    } else if (layout->header >= 0) {
        table->n_columns = table_layout_row(layout, layout->header)->n_cells;
    } else {
        gboolean is_all = FALSE;
        const char *text = lines_ahead(table->lines, &is_all);
        if (!text[strspn(text, " \t\r\n")])
            return error_input(error, "%s is empty", name);
        return error_input(
            error, "%s has no header near its start (add a row that names the columns)", name);
    }
    if (table->n_columns > TABLE_COLUMN_LIMIT) {
        table->n_columns = 0;
        return error_input(error, "%s has more than the limit of %d columns", name,
                           TABLE_COLUMN_LIMIT);
    }

    table->columns = g_new0(Column, table->n_columns);
    for (int i = 0; table->has_header && i < table->n_columns; i++) {
        Column *column = &table->columns[i];
        column->heading = g_strdup(table_layout_row(layout, layout->header)->cells[i]);
        column->heading_unit = heading_unit(column->heading);
        const SampleRow *units = table_layout_row(layout, layout->first_data - 1);
        if (layout->first_data > layout->header + 1 && !column->heading_unit &&
            i < units->n_cells && heading_is_unit(units->cells[i])) {
            char *bracketed = heading_unit(units->cells[i]);
            column->heading_unit = bracketed ? bracketed : g_strdup(units->cells[i]);
        }
    }
    return TRUE;
}

Table *table_open(const char *path, const TableOptions *options, GError **error)
{
    Lines *lines = lines_open(path, error);
    return lines ? table_from_lines(lines, options, error) : NULL;
}

Table *table_from_lines(Lines *lines, const TableOptions *options, GError **error)
{
    gboolean is_all = FALSE;
    const char *text = lines_ahead(lines, &is_all);
    TableLayout layout = table_layout_detect(text, is_all, options);
    layout.skip_lines += lines_number(lines);

    g_autoptr(Table) table = g_new0(Table, 1);
    table->lines = lines;
    table->has_header = !options->no_header;
    table->is_ragged = options->is_ragged || options->no_header;
    table->row_limit = options->row_limit;
    row_init(&table->row, layout.separator);
    gboolean is_ready =
        read_header(table, &layout, error) && cells_prepare(table, &layout, options, error);
    for (size_t length = 0; is_ready && lines_number(lines) < layout.skip_lines;)
        is_ready = lines_next(lines, &length, error) != NULL;
    table_layout_clear(&layout);
    return is_ready ? g_steal_pointer(&table) : NULL;
}

static void column_clear(Column *column)
{
    g_free(column->heading);
    g_free(column->heading_unit);
    g_free(column->cell_unit);
    g_free(column->from_unit);
}

void table_free(Table *table)
{
    for (int i = 0; i < table->n_columns; i++)
        column_clear(&table->columns[i]);
    column_clear(&table->spare);
    g_free(table->columns);
    g_clear_pointer(&table->zone, g_time_zone_unref);
    g_clear_error(&table->failure);
    row_clear(&table->row);
    lines_free(table->lines);
    g_free(table);
}

const char *table_name(const Table *table)
{
    return lines_name(table->lines);
}

int table_n_columns(const Table *table)
{
    return table->n_columns;
}

const char *table_heading(const Table *table, int column)
{
    gboolean is_named = table->has_header && column >= 0 && column < table->n_columns;
    return is_named ? table->columns[column].heading : "";
}

int table_column(Table *table, const char *name)
{
    int found = -1;
    int twin = -1;
    HeadingMatch best = MATCH_NONE;
    for (int column = 0; column < table->n_columns; column++) {
        HeadingMatch match = heading_match(table_heading(table, column), name);
        if (match > best) {
            best = match;
            found = column;
            twin = -1;
        } else if (match && match == best) {
            twin = column;
        }
    }
    if (twin >= 0 && !table->failure)
        error_input(&table->failure, "%s: columns %d and %d are both named '%s' (rename one)",
                    table_name(table), found + 1, twin + 1, table_heading(table, found));
    return found;
}

gboolean table_require(Table *table, const char *name, int *column, GError **error)
{
    *column = table_column(table, name);
    if (*column >= 0)
        return table_finish(table, error);
    g_autoptr(GString) present = g_string_new(NULL);
    for (int i = 0; i < table->n_columns && present->len < 400; i++)
        g_string_append_printf(present, "%s%.*s", i ? ", " : "", QUOTED_BYTES,
                               table_heading(table, i));
    return error_input(error, "%s has no column '%.*s' (it has: %s)", table_name(table),
                       (int)strcspn(name, "|"), name, present->str);
}

static gboolean read_row(Table *table)
{
    Row *row = &table->row;
    size_t length = 0;
    size_t total = 0;
    for (char *line;
         total <= LINE_LIMIT && (line = lines_next(table->lines, &length, &table->failure));) {
        if (!row->is_open)
            table->line = lines_number(table->lines);
        if (row_feed(row, line, length))
            return TRUE;
        total = row->is_open ? total + length + 1 : 0;
    }
    if (row->is_open)
        table_reject(table, -1, "a quotation mark is never closed");
    return FALSE;
}

static gboolean repeats_header(const Table *table)
{
    for (int column = 0; column < table->n_columns; column++) {
        if (strcmp(table_text(table, column), table->columns[column].heading) != 0)
            return FALSE;
    }
    return TRUE;
}

static gboolean is_closing_total(const Table *table)
{
    static const char *const labels[] = {"total", "totals", "grand total", "sum"};
    const char *first = table_text(table, 0);
    gboolean is_all = FALSE;
    const char *rest = lines_ahead(table->lines, &is_all);
    for (size_t i = 0; is_all && i < G_N_ELEMENTS(labels); i++) {
        if (g_ascii_strcasecmp(first, labels[i]) == 0)
            return rest[strspn(rest, " \t\r\n,;|")] == '\0';
    }
    return FALSE;
}

gboolean table_next(Table *table)
{
    const Row *row = &table->row;
    while (!table->failure && read_row(table)) {
        /* "#1,a,b" is a row, since ids and spreadsheets' errors can start with "#". "#note" is a
         * comment. */
        gboolean is_comment = *row->text == '#' && row->n_cells != table->n_columns;
        if (table->has_header && (is_comment || repeats_header(table) || is_closing_total(table)))
            continue;
        if (table->row_limit && ++table->n_rows > table->row_limit) {
            table_reject(table, -1, "past the limit of %ld rows", table->row_limit);
            return FALSE;
        }
        /* With blanks as separators, nothing shows which cell of a short row is missing. */
        gboolean is_short = row->separator == SEPARATOR_BLANKS && row->width < table->n_columns;
        if (table->is_ragged || (row->width <= table->n_columns && !is_short))
            return TRUE;
        table_reject(table, -1, "%d cells, but the header has %d (%s)", row->width,
                     table->n_columns,
                     is_short ? "write NA for a missing one"
                              : "put quotation marks around a cell that holds the separator");
    }
    return FALSE;
}

gboolean table_finish(Table *table, GError **error)
{
    if (table->failure)
        g_propagate_error(error, g_error_copy(table->failure));
    return !table->failure;
}

long table_line(const Table *table)
{
    return table->line;
}

int table_n_cells(const Table *table)
{
    return table->row.n_cells;
}

const char *table_text(const Table *table, int column)
{
    return row_cell(&table->row, column);
}

void table_reject(Table *table, int column, const char *format, ...)
{
    if (table->failure)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *cause = g_strdup_vprintf(format, args);
    va_end(args);

    if (column < 0) {
        error_input(&table->failure, "%s, line %ld: %s", table_name(table), table->line, cause);
        return;
    }
    const char *heading = table_heading(table, column);
    g_autofree char *label =
        *heading ? g_strdup_printf("'%s'", heading) : g_strdup_printf("%d", column + 1);
    error_input(&table->failure, "%s, line %ld, column %s: '%.*s' %s", table_name(table),
                table->line, label, QUOTED_BYTES, table_text(table, column), cause);
}
