/* joulery estimate: the power model, for a table of machines or for this one. */
#include <math.h>

#include "base/text.h"
#include "cli/cli.h"
#include "meter/sensors/machine.h"
#include "model/tables/machines.h"

static const Usage USAGE = {
    .name = "estimate",
    .operands = "[MACHINES.csv]",
    .max_operands = 1,
    .description =
        "Estimates power at the wall, without GPUs, from idle to full load, with a range that\n"
        "holds nine times in ten. The table has a row for each machine, and any of the columns\n"
        "cpu, make, year, chips, cores, threads, mhz, tdp_w (of one chip) and ram_gb. Cells may\n"
        "be empty, and '-' is standard input. Without a table, estimates this machine.",
    .examples = "  joulery estimate\n  joulery estimate machines.csv --json\n",
};

typedef struct {
    char *cpu;
    WallEstimate wall;
} Machine;

static void machine_clear(void *machine)
{
    g_free(((Machine *)machine)->cpu);
}

static gboolean estimate_table(const char *path, TableOptions options, GArray *estimates,
                               GError **error)
{
    MachineTable machines;
    options.row_limit = TABLE_ROW_LIMIT;
    if (!machine_table_open(&machines, path, options, error))
        return FALSE;
    g_autoptr(Table) table = machines.table;
    while (table_next(table)) {
        MachineSpec spec = machine_table_spec(&machines);
        Machine machine = {g_strdup(machine_table_cpu(&machines)), wall_estimate(&spec)};
        g_array_append_val(estimates, machine);
    }
    return table_finish(table, error) &&
           (estimates->len || error_input(error, "%s has no rows", table_name(table)));
}

static gboolean estimate_here(const char *sysroot, GArray *estimates, gboolean *is_share,
                              GError **error)
{
    g_autoptr(Sysroot) root = sysroot_new(sysroot, error);
    if (!root)
        return FALSE;
    MachineFacts facts = machine_describe(root);
    NodeModel model = node_model_for(&facts);
    Machine machine = {g_strdup(facts.cpu_name), {.outside_data = model.outside_data}};
    for (int level = 0; level < MODEL_LEVELS; level++) {
        machine.wall.power_w[level] = model.wall.power_w[level];
        machine.wall.spread[level] = model.wall.high;
    }
    g_array_append_val(estimates, machine);
    *is_share = facts.is_guest || facts.host_cpus > facts.cpus;
    return TRUE;
}

static void append_watts(GString *line, const char *before, double power_w)
{
    long hundredths = lround(power_w * 100);
    char digits[24];
    char *start = digits + sizeof digits;
    for (int place = 0; place < 3 || hundredths; place++, hundredths /= 10) {
        if (place == 2)
            *--start = '.';
        *--start = (char)('0' + hundredths % 10);
    }
    g_string_append(line, before);
    g_string_append_len(line, start, digits + sizeof digits - start);
}

/* Printed directly, a line for each machine. Building a JSON tree would take far longer than the
 * model does. */
static void print_json(const GArray *machines)
{
    g_autoptr(GString) line = g_string_new(NULL);
    fputs("{\"basis\": \"estimated\", \"machines\": [", stdout);
    for (guint i = 0; i < machines->len; i++) {
        const Machine *machine = &g_array_index(machines, Machine, i);
        const WallEstimate *wall = &machine->wall;
        g_autoptr(json_t) cpu = json_text(machine->cpu);
        fputs(i ? ",\n  {\"cpu\": " : "\n  {\"cpu\": ", stdout);
        json_dumpf(cpu, stdout, JSON_ENCODE_ANY);

        g_string_truncate(line, 0);
        for (int level = 0; level < MODEL_LEVELS; level++)
            append_watts(line, level ? ", " : "\"power_w\": [", wall->power_w[level]);
        for (int level = 0; level < MODEL_LEVELS; level++) {
            append_watts(line, level ? "], [" : "], \"range_w\": [[",
                         wall->power_w[level] / wall->spread[level]);
            append_watts(line, ", ", wall->power_w[level] * wall->spread[level]);
        }
        printf(", %s]], \"outside_data\": %s}", line->str, wall->outside_data ? "true" : "false");
    }
    puts("\n]}");
}

static void print_table(const GArray *machines, gboolean is_here, gboolean is_share)
{
    gboolean any_outside = FALSE;
    g_autoptr(TextGrid) grid = text_grid_new("rlrlrlrll");
    text_grid_row(grid, "", "CPU", "Idle", "", "Half load", "", "Full load", "", "");
    for (guint i = 0; i < machines->len; i++) {
        const Machine *machine = &g_array_index(machines, Machine, i);
        text_grid_cell(grid, "%u", i + 1);
        text_grid_cell(grid, "%.60s", *machine->cpu ? machine->cpu : "(not given)");
        for (int level = 0; level < MODEL_LEVELS; level += MODEL_LEVELS / 2) {
            double power_w = machine->wall.power_w[level];
            double spread = machine->wall.spread[level];
            int decimals = power_w < 10;
            text_grid_cell(grid, "%.*f W", decimals, power_w);
            text_grid_cell(grid, "(%.*f-%.*f)", decimals, power_w / spread, decimals,
                           power_w * spread);
        }
        text_grid_cell(grid, "%s", machine->wall.outside_data ? "*" : "");
        any_outside |= machine->wall.outside_data;
    }
    text_grid_print(grid, "", stdout);

    puts("\nEstimated at the wall, without GPUs. The ranges hold nine times in ten.");
    if (is_here)
        puts("Load is the share of hardware threads that are busy.");
    if (is_share)
        puts("This is a virtual machine or a container: the figures are its share of its host.");
    if (any_outside)
        puts("* Unlike the servers that the model was fitted on, so the range is an assumption.");
}

int main(int argc, char **argv)
{
    gboolean json = FALSE;
    g_autofree char *sysroot = NULL;
    TableOptions reading = {0};
    GOptionEntry options[] = {
        CLI_OPTION_JSON(&json),
        TABLE_OPTION_DECIMAL(&reading),
        CLI_OPTION_SYSROOT(&sysroot),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, options, &argc, &argv, &error))
        return cli_fail(error);

    gboolean is_share = FALSE;
    g_autoptr(GArray) machines = g_array_new(FALSE, FALSE, sizeof(Machine));
    g_array_set_clear_func(machines, machine_clear);
    if (argv[1] ? !estimate_table(argv[1], reading, machines, &error)
                : !estimate_here(sysroot, machines, &is_share, &error))
        return cli_fail(error);

    if (json)
        print_json(machines);
    else
        print_table(machines, !argv[1], is_share);
    return cli_done();
}
