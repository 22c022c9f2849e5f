/* The rows of a table as one dimension, whose columns are parameters. */
#pragma once

#include "base/table/table.h"
#include "job/tune/space.h"

/* `columns` is NULL for a table with a header. Otherwise it lists the columns' names, or is
 * "swim". A heading that matches one of `wanted` takes that spelling. */
gboolean table_dimension_add(Space *space, const char *path, const char *columns,
                             char *const *wanted, TableOptions options, GError **error);
