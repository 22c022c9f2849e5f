/* Works out a table's separator and header from its first lines. For the reader's own use. */
#pragma once

#include "base/table/table.h"

typedef struct {
    GStrv cells;
    int n_cells;
    int width; /* up to the last cell that is not empty */
    long first_line;
    long last_line;
} SampleRow;

typedef struct {
    char separator;
    GArray *rows;    /* of SampleRow: the first few hundred */
    int header;      /* its index in `rows`, or -1 */
    int first_data;  /* after the header and any row of units */
    long skip_lines; /* the number of lines before the data */
} TableLayout;

/* `text` is the start of the file, or all of it. */
TableLayout table_layout_detect(const char *text, gboolean is_all, const TableOptions *options);
void table_layout_clear(TableLayout *layout);

static inline const SampleRow *table_layout_row(const TableLayout *layout, int i)
{
    return &g_array_index(layout->rows, SampleRow, i);
}
