#include "base/table/row.h"

#include <string.h>

void row_init(Row *row, char separator)
{
    *row = (Row){.separator = separator};
    csv_init(&row->parser, CSV_EMPTY_IS_NULL);
    csv_set_delim(&row->parser, separator);
    csv_set_blk_size(&row->parser, 1 << 16);
}

void row_clear(Row *row)
{
    csv_free(&row->parser);
    g_free(row->text);
    g_free(row->starts);
}

static void add_cell(void *bytes, size_t length, void *data)
{
    Row *row = data;
    const char *cell = bytes ? bytes : "";
    if (!bytes && row->separator == SEPARATOR_BLANKS)
        return;
    /* libcsv trims only cells without quotes. */
    while (length && cell[length - 1] == ' ')
        length--;
    for (; length && *cell == ' '; length--)
        cell++;

    if (row->length + length >= row->text_room) {
        row->text_room = 2 * (row->length + length + 1);
        row->text = g_realloc(row->text, row->text_room);
    }
    if ((size_t)row->n_cells == row->starts_room) {
        row->starts_room = 2 * row->starts_room + 16;
        row->starts = g_renew(size_t, row->starts, row->starts_room);
    }
    row->starts[row->n_cells++] = row->length;
    if (length) {
        memcpy(row->text + row->length, cell, length);
        row->width = row->n_cells;
    }
    row->text[row->length + length] = '\0';
    row->length += length + 1;
}

static void end_row(G_GNUC_UNUSED int ending, void *data)
{
    ((Row *)data)->is_open = FALSE;
}

static gboolean is_decoration(const char *line)
{
    if (g_ascii_isalnum(*line))
        return FALSE;
    line += strspn(line, " \t");
    size_t hashes = strspn(line, "#");
    if (hashes && strchr(" \t", line[hashes]))
        return TRUE;
    gboolean is_rule =
        line[strspn(line, "-=+:|,; \t")] == '\0' && (strstr(line, "---") || strstr(line, "==="));
    return !*line || is_rule || g_str_has_prefix(line, "```");
}

gboolean row_feed(Row *row, char *line, size_t length)
{
    if (!row->is_open) {
        if (is_decoration(line))
            return FALSE;
        row->length = row->n_cells = row->width = 0;
    }
    if (row->separator == SEPARATOR_BLANKS)
        g_strdelimit(line, "\t", ' ');

    row->is_open = TRUE;
    line[length] = '\n';
    csv_parse(&row->parser, line, length + 1, add_cell, end_row, row);
    line[length] = '\0';
    return !row->is_open && row->width > 0;
}

GStrv row_cells(const Row *row)
{
    GStrv cells = g_new0(char *, row->n_cells + 1);
    for (int column = 0; column < row->n_cells; column++)
        cells[column] = g_strdup(row_cell(row, column));
    return cells;
}
