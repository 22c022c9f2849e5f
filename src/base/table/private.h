/* What table.c, which finds rows, shares with cell.c, which reads their values. */
#pragma once

#include "base/table/date.h"
#include "base/table/layout.h"
#include "base/table/lines.h"
#include "base/table/row.h"

typedef struct {
    char *heading;
    char *heading_unit;      /* or NULL */
    char *cell_unit;         /* the unit of the first cell that had one, or NULL */
    char mark;               /* the decimal mark, or 0 while it is in doubt */
    gboolean may_use_commas; /* as decimal marks, so that "1.234" may mean 1234 */
    DateOrder order;
    DateSeries dates;
    /* The last conversion, which the next row nearly always needs again. */
    char *from_unit;
    const char *to_unit;
    double factor;
} Column;

struct Table {
    Lines *lines;
    Row row;
    long line, n_rows, row_limit;
    Column *columns;
    int n_columns;
    Column spare; /* shared by all columns beyond those of the first rows */
    gboolean has_header;
    gboolean is_ragged;
    GTimeZone *zone;
    GError *failure;
};

/* Decides each column's decimal mark and date order, from the options and the first rows. */
gboolean cells_prepare(Table *table, const TableLayout *layout, const TableOptions *options,
                       GError **error);
