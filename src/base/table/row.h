/* Splits lines into a row of cells, with libcsv. For the table reader's own use. */
#pragma once

#include <csv.h>
#include <glib.h>

#define SEPARATOR_BLANKS ' '  /* any run of spaces and tabs */
#define SEPARATOR_NONE '\x1f' /* a table of one column */

typedef struct {
    struct csv_parser parser;
    char separator;
    char *text; /* the cells, each ending in a NUL */
    size_t length;
    size_t text_room;
    size_t *starts;
    size_t starts_room;
    int n_cells;
    int width;        /* up to the last cell that is not empty */
    gboolean is_open; /* a quoted cell goes on in the next line */
} Row;

void row_init(Row *row, char separator);
void row_clear(Row *row);

/* Takes the next line, which it may modify, and returns whether that completed a row. It skips
 * comments, blank lines, rules of dashes and rows of empty cells. */
gboolean row_feed(Row *row, char *line, size_t length);

/* A cell that the row does not have is empty. */
static inline const char *row_cell(const Row *row, int column)
{
    return column >= 0 && column < row->n_cells ? row->text + row->starts[column] : "";
}

/* A copy of the cells. */
GStrv row_cells(const Row *row);
