/* A table of machines' specifications, with any of the columns
 * cpu, make, year, chips, cores, threads, mhz, tdp_w and ram_gb. */
#pragma once

#include "base/table/table.h"
#include "model/wall.h"

#define MACHINE_COLUMNS 9

typedef struct {
    Table *table;
    int columns[MACHINE_COLUMNS];
} MachineTable;

/* The caller frees `machines->table`, and steps through it with table_next. */
gboolean machine_table_open(MachineTable *machines, const char *path, TableOptions options,
                            GError **error);

/* The row's machine. A value that no machine has fails the table. */
MachineSpec machine_table_spec(MachineTable *machines);

/* The row's processor, as it is written. */
const char *machine_table_cpu(const MachineTable *machines);
