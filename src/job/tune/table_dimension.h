/* The rows of a table as one dimension, whose columns are parameters. */
#pragma once

#include "base/table/table.h"
#include "job/tune/space.h"

/* `columns` is NULL for a table with a header; else it names them, or is "swim". A heading is
 * called by the one of `wanted` that fits it, if there is one. */
gboolean table_dimension_add(Space *space, const char *path, const char *columns,
                             char *const *wanted, TableOptions options, GError **error);
