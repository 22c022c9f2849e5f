#include "model/tables/machines.h"

#include <math.h>

#include "base/error.h"

enum {
    CPU,
    MAKE,
    YEAR,
    CHIPS,
    CORES,
    THREADS,
    MHZ,
    TDP,
    RAM
};

static const char *const NAMES[MACHINE_COLUMNS + 1] = {
    "cpu", "make", "year", "chips", "cores", "threads", "mhz", "tdp_w|tdp", "ram_gb|ram",
};

/* Taken only where the proper name is absent, since "memory" may also be something else. */
static const char *const OTHER_NAMES[MACHINE_COLUMNS] = {
    [CPU] = "processor|cpu_model|cpu_name",
    [CHIPS] = "sockets",
    [MHZ] = "ghz",
    [RAM] = "memory_gb|mem_gb",
};

gboolean machine_table_open(MachineTable *machines, const char *path, TableOptions options,
                            GError **error)
{
    options.columns = NAMES;
    g_autoptr(Table) table = table_open(path, &options, error);
    if (!table)
        return FALSE;
    gboolean has_any = FALSE;
    for (int i = 0; i < MACHINE_COLUMNS; i++) {
        machines->columns[i] = table_column(table, NAMES[i]);
        if (machines->columns[i] < 0 && OTHER_NAMES[i])
            machines->columns[i] = table_column(table, OTHER_NAMES[i]);
        has_any |= machines->columns[i] >= 0;
    }
    if (!has_any)
        return error_input(error,
                           "%s has none of the columns cpu, make, year, chips, cores, threads, "
                           "mhz, tdp_w and ram_gb",
                           table_name(table));
    machines->table = g_steal_pointer(&table);
    return TRUE;
}

/* An empty cell and a zero both mean unknown. */
static double checked(MachineTable *machines, int which, double value, double least, double most)
{
    if (value >= least && value <= most)
        return value;
    if (!isnan(value) && value != 0)
        table_reject(machines->table, machines->columns[which],
                     "is outside %g to %g (correct it, or leave the cell empty)", least, most);
    return 0;
}

static double count(MachineTable *machines, int which, double least, double most)
{
    return checked(machines, which, table_number(machines->table, machines->columns[which]), least,
                   most);
}

MachineSpec machine_table_spec(MachineTable *machines)
{
    Table *table = machines->table;
    const int *columns = machines->columns;
    MachineSpec spec = {.cpu = cpu_identify(machine_table_cpu(machines))};
    if (!spec.cpu.make && !table_is_missing(table, columns[MAKE]))
        spec.cpu.make = cpu_make_named(table_text(table, columns[MAKE]));
    spec.year = count(machines, YEAR, 1990, 2100);
    spec.chips = count(machines, CHIPS, 1, 64);
    spec.cores = count(machines, CORES, 1, 16384);
    spec.threads = count(machines, THREADS, 1, 65536);

    /* No processor runs at 2.4 MHz. */
    double clock = table_quantity(table, columns[MHZ], UNIT_MHZ, "MHz");
    spec.mhz = checked(machines, MHZ, clock < 10 ? clock * 1000 : clock, 100, 10000);
    spec.tdp_w = checked(machines, TDP, table_quantity(table, columns[TDP], UNIT_W, "W"), 1, 2000);
    spec.ram_gb =
        checked(machines, RAM, table_quantity(table, columns[RAM], UNIT_BYTE, "GB"), 0.1, 100000);

    if (spec.cores && spec.cores < spec.chips)
        table_reject(table, columns[CORES], "is fewer than the chips (count the whole machine's)");
    if (spec.threads && spec.threads < spec.cores)
        table_reject(table, columns[THREADS],
                     "is fewer than the cores (count the whole machine's)");
    return spec;
}

const char *machine_table_cpu(const MachineTable *machines)
{
    return table_text(machines->table, machines->columns[CPU]);
}
