/* How nearly a machine's power is in proportion to its load. */
#pragma once

#include "base/json.h"
#include "base/table/table.h"

typedef struct {
    double load; /* throughput over its peak, from 0 to 1 */
    double power_w;
} LoadPoint;

/* The figures and each level's gap, from points in any order. They must reach from idle to full
 * load. Points at one load are averaged. */
json_t *proportion_of(GArray *points, const char *name, GError **error);

/* One such document for each machine in a table. The table has a row for each machine, with the
 * columns p0 to p100, or a row for each level, with the columns load and power_w. */
json_t *proportion_of_table(const char *path, TableOptions options, GError **error);
