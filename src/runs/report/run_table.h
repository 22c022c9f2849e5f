/* Runs as a table with a row each: their figures, and a column for every parameter and recorded
 * variable that any of them has. The rows wait in a temporary file until all columns are known. */
#pragma once

#include "base/json.h"

typedef struct RunTable RunTable;

RunTable *run_table_new(GError **error);
void run_table_free(RunTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunTable, run_table_free)

void run_table_add(RunTable *table, const json_t *summary);

gboolean run_table_write(RunTable *table, FILE *stream, GError **error);
