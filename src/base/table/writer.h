/* Writes CSV that a spreadsheet opens safely. Check the stream for errors afterwards:
 *
 *     TableWriter writer = {stdout};
 *     table_write_text(&writer, job_name);
 *     table_write_number(&writer, energy_j);
 *     table_write_end(&writer);
 */
#pragma once

#include "base/json.h"

typedef struct {
    FILE *stream;
    gboolean in_row;
} TableWriter;

/* Text that a spreadsheet would run as a formula gets an apostrophe in front. NULL is empty. */
void table_write_text(TableWriter *writer, const char *text);

/* Fifteen significant digits, with a decimal point. NAN is an empty cell. */
void table_write_number(TableWriter *writer, double value);

void table_write_end(TableWriter *writer);

/* Whole rows: the keys of `columns`, and an object's members of those names. */
void table_write_keys(TableWriter *writer, json_t *columns);
void table_write_members(TableWriter *writer, json_t *columns, const json_t *object);
