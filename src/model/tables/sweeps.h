/* Tables of applications' runs at different settings: app, mhz or cap_w, time_s, power_w, and
 * perhaps cycles, instr and mem_accesses. */
#pragma once

#include "base/table/table.h"
#include "model/projection.h"

typedef struct {
    SettingKind kind;
    GPtrArray *apps;   /* names, in order of appearance */
    GPtrArray *sweeps; /* one for each */
} SweepTable;

/* Also adds the table's settings to `settings` (see settings_insert). */
SweepTable *sweep_table_read(const char *path, TableOptions options, GArray *settings,
                             GError **error);
void sweep_table_free(SweepTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SweepTable, sweep_table_free)
