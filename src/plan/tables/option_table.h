/* Tables of jobs' options for the allocator: job, running, nodes, power_w and value. */
#pragma once

#include "base/table/table.h"
#include "plan/allocate.h"

typedef struct {
    GPtrArray *names; /* of the jobs, in order of appearance */
    GArray *jobs;     /* an AllocationJob for each */
    GArray *options;
} OptionTable;

OptionTable *option_table_read(const char *path, TableOptions reading, GError **error);
void option_table_free(OptionTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OptionTable, option_table_free)
