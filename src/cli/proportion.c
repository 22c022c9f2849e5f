#include "job/calibrate/proportion.h"

#include <math.h>

#include "base/text.h"
#include "cli/load_steps.h"
#include "runs/report/page.h"

#define MOST_LEVELS 101
#define MOST_PLOTS 12
#define BAR_WIDTH 40

static const Usage USAGE = {
    .name = "proportion",
    .operands = "[TABLE]",
    .max_operands = 1,
    .description =
        "Steps this machine's load from idle to full, and tells how nearly its power follows: the\n"
        "dynamic range, the energy proportionality, and the gap at each level. TABLE gives the\n"
        "powers instead: the columns load and power_w, or a machine in each row with p0 to p100.",
    .examples = "  joulery proportion -o node.html\n"
                "  joulery proportion specpower.csv --row 12\n",
};

/* Load is the work done, relative to the highest step's. Counting busy CPUs would overstate it
 * once threads share cores. */
static json_t *measure(const LoadStepsOptions *options, int n_levels, GError **error)
{
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(LoadStep));
    for (int i = 0; i < n_levels; i++)
        g_array_append_val(steps, ((LoadStep){STRESS_CPU, i / (n_levels - 1.0)}));
    g_autoptr(Sensors) sensors = load_steps_run(options, steps, -1, error);
    if (!sensors)
        return NULL;
    double most = 1e-9;
    for (guint i = 0; i < steps->len; i++)
        most = MAX(most, g_array_index(steps, LoadStep, i).work_per_s);

    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(LoadPoint));
    const LoadStep *idle = &g_array_index(steps, LoadStep, 0), *full = idle + n_levels - 1;
    for (const LoadStep *step = idle; step <= full; step++) {
        if (isnan(step_power_w(step)) || isnan(step->node_w) != isnan(idle->node_w)) {
            error_failed(error, "the meter did not cover every step; see 'joulery sensors', or "
                                "give a longer --step");
            return NULL;
        }
        g_array_append_val(points, ((LoadPoint){step->work_per_s / most, step_power_w(step)}));
    }
    json_t *machine = proportion_of(points, load_steps_meter_name(options, sensors), error);
    return machine ? json_pack("[o]", machine) : NULL;
}

/* The bar is solid up to the power of a proportional machine, and shaded for the excess. */
static char *bar_of(double load, double gap)
{
    GString *bar = g_string_new(NULL);
    for (int i = 0; i < lround(BAR_WIDTH * MIN(load + gap, 1.5)); i++)
        g_string_append(bar, i < lround(BAR_WIDTH * load) ? "█" : "░");
    return g_string_free(bar, FALSE);
}

static void print_levels(const json_t *machine)
{
    g_autoptr(TextGrid) grid = text_grid_new("rrrl");
    text_grid_row(grid, "LOAD", "POWER", "GAP", "█ in proportion  ░ the gap");
    size_t i = 0;
    const json_t *level = NULL;
    json_array_foreach (json_object_get(machine, "levels"), i, level) {
        g_autofree char *bar =
            bar_of(json_get_number(level, "load"), json_get_number(level, "gap"));
        text_grid_cell(grid, "%.0f%%", 100 * json_get_number(level, "load"));
        text_grid_cell(grid, "%s", quantity_format(json_get_number(level, "power_w"), UNIT_W).text);
        text_grid_cell(grid, "%.1f%%", 100 * json_get_number(level, "gap"));
        text_grid_cell(grid, "%s", bar);
    }
    putchar('\n');
    text_grid_print(grid, "", stdout);
}

static void print_machines(const json_t *machines)
{
    g_autoptr(TextGrid) grid = text_grid_new("lrrrrr");
    text_grid_row(grid, "MACHINE", "IDLE", "PEAK", "DYNAMIC RANGE", "PROPORTIONALITY",
                  "LINEAR DEVIATION");
    size_t i = 0;
    const json_t *machine = NULL;
    json_array_foreach (machines, i, machine) {
        text_grid_cell(grid, "%s", json_get_string(machine, "name", ""));
        text_grid_cell(grid, "%s",
                       quantity_format(json_get_number(machine, "idle_w"), UNIT_W).text);
        text_grid_cell(grid, "%s",
                       quantity_format(json_get_number(machine, "peak_w"), UNIT_W).text);
        text_grid_cell(grid, "%.1f%%", 100 * json_get_number(machine, "dynamic_range"));
        text_grid_cell(grid, "%.3f", json_get_number(machine, "proportionality"));
        text_grid_cell(grid, "%+.3f", json_get_number(machine, "linear_deviation"));
    }
    text_grid_print(grid, "", stdout);
    if (json_array_size(machines) == 1)
        print_levels(json_array_get(machines, 0));
}

static gboolean write_page(const json_t *machines, const char *path, GError **error)
{
    if (json_array_size(machines) > MOST_PLOTS)
        return error_input(error, "a page holds %d machines at most; pick one with --row",
                           MOST_PLOTS);
    g_autoptr(json_t) page = page_new("Energy proportionality");
    for (size_t i = 0; i < json_array_size(machines); i++)
        page_add(page, "proportion", json_copy(json_array_get(machines, i)));
    return page_write(page, path, error);
}

int main(int argc, char **argv)
{
    static LoadStepsOptions options;
    static TableOptions table;
    g_autofree char *output = NULL;
    int n_levels = 11, row = G_MININT;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Also write the plot as a page", "FILE"},
        {"row", 0, 0, G_OPTION_ARG_INT, &row, "Only the table's Nth machine, from 1", "N"},
        {"levels", 0, 0, G_OPTION_ARG_INT, &n_levels, "How many loads to measure (default: 11)",
         "N"},
        LOAD_STEPS_OPTIONS(&options),
        TABLE_OPTION_DECIMAL(&table),
        CLI_OPTION_JSON(&json),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) ||
        !cli_check_count("--levels", n_levels, MOST_LEVELS, &error) ||
        (output && !cli_check_writable(output, &error)))
        return cli_fail(error);
    g_autoptr(json_t) all = argc > 1 ? proportion_of_table(argv[1], table, &error)
                                     : measure(&options, MAX(n_levels, 2), &error);
    if (!all ||
        (row != G_MININT && !cli_check_count("--row", row, (int)json_array_size(all), &error)))
        return cli_fail(error);

    g_autoptr(json_t) machines =
        row > 0 ? json_pack("[O]", json_array_get(all, row - 1)) : json_incref(all);
    g_autoptr(json_t) document = json_pack("{si sO}", "format", 1, "machines", machines);
    if (!json)
        print_machines(machines);
    int status = json ? cli_print_json(document) : cli_done();
    return output && !write_page(machines, output, &error) ? cli_fail(error) : status;
}
