/* The one reader of users' tables. It streams, and docs/tables.md lists what it takes:
 *
 *     const char *const columns[] = {"time", "power_w|power", NULL};
 *     g_autoptr(Table) table = table_open(path, &(TableOptions){.columns = columns}, error);
 *     int power = 0;
 *     if (!table || !table_require(table, columns[1], &power, error))
 *         return FALSE;
 *     while (table_next(table)) {
 *         double power_w = table_quantity(table, power, UNIT_W, "W");
 *         if (power_w < 0)
 *             table_reject(table, power, "is negative");
 *     }
 *     return table_finish(table, error);
 *
 * As with ferror, the first failure stays with the table: it ends the rows, and table_finish
 * reports it, with the file, the line and the column.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "base/quantity.h"
#include "base/table/lines.h"

#define TABLE_COLUMN_LIMIT 16384
#define TABLE_ROW_LIMIT 1000000 /* the usual row_limit */
#define TABLE_NO_TIME INT64_MIN

typedef struct Table Table;

typedef struct {
    const char *const *columns; /* expected names, which help to find the header row */
    gboolean no_header;         /* columns go by position, and rows may be of any length */
    gboolean is_ragged;         /* rows may be of any length, even with a header */
    long row_limit;             /* for a caller that keeps the rows; 0 for no limit */
    char separator;             /* 0: work it out. A space stands for any run of blanks */
    char *decimal;              /* these three are the options below, or NULL */
    char *timezone;
    char *date_order;
} TableOptions;

/* Errors suggest these options, so a command that reads numbers or dates must offer them. */
/* clang-format off */
#define TABLE_OPTION_DECIMAL(options) \
    {"decimal", 0, 0, G_OPTION_ARG_FILENAME, &(options)->decimal, \
     "The decimal mark, where the table leaves it in doubt", "point|comma"}
#define TABLE_OPTIONS_TIME(options) \
    {"timezone", 0, 0, G_OPTION_ARG_FILENAME, &(options)->timezone, \
     "The zone of times that name none (default: local)", "ZONE"}, \
    {"date-order", 0, 0, G_OPTION_ARG_FILENAME, &(options)->date_order, \
     "Whether 01/02 has the day or the month first, where the table leaves it in doubt", "dmy|mdy"}
/* clang-format on */

/* "-" is standard input. */
Table *table_open(const char *path, const TableOptions *options, GError **error);

/* The same for a file that is already open, from its next line on. The table then owns `lines`. */
Table *table_from_lines(Lines *lines, const TableOptions *options, GError **error);

void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* The file's name, for messages. */
const char *table_name(const Table *table);

int table_n_columns(const Table *table);
const char *table_heading(const Table *table, int column);

/* The index of the column with a name, or else -1, whose cells all read as missing. Letter case,
 * spacing, punctuation and a unit in brackets are ignored, and "a|b" matches either name. If two
 * columns match equally well, the table fails. */
int table_column(Table *table, const char *name);

/* The same, for a column that must be there. */
gboolean table_require(Table *table, const char *name, int *column, GError **error);

/* Moves to the next row. FALSE at the end, and after a failure. */
gboolean table_next(Table *table);

/* Reports the table's failure, if it has had one. */
gboolean table_finish(Table *table, GError **error);

/* The line on which the row starts, and how many cells it has. */
long table_line(const Table *table);
int table_n_cells(const Table *table);

/* The cell's bytes, trimmed. They last until the next row, and need not be valid UTF-8. */
const char *table_text(const Table *table, int column);

/* Whether a cell is empty or says "NA" or the like. */
gboolean table_is_missing(const Table *table, int column);

/* NAN for a missing cell, and after a failure. Cells may have a unit, if it is the same in all. */
double table_number(Table *table, int column);

/* The same, for a column that need not hold numbers: other text gives NAN and is no failure. */
double table_number_or_text(Table *table, int column);

/* A number in the unit `symbol`, such as "kW". It is converted from the unit in the cell, or else
 * from that in the heading. With neither, it is assumed to be in `symbol` already. */
double table_quantity(Table *table, int column, Unit unit, const char *symbol);

/* Unix time in nanoseconds, or TABLE_NO_TIME for a missing cell and after a failure. */
int64_t table_time_ns(Table *table, int column);

/* Fails the table with a message that continues after the cell's text, such as "is negative". With
 * a column of -1, the message is about the whole row. */
void table_reject(Table *table, int column, const char *format, ...) G_GNUC_PRINTF(3, 4);
