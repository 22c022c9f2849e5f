/* joulery fit: how applications respond to nodes, clocks and caps. */
#include "cli/cli.h"
#include "cli/views/profiles_view.h"
#include "plan/tables/samples.h"
#include "runs/store/store.h"

static const Usage USAGE = {
    .name = "fit",
    .operands = "[RUNS.csv]",
    .max_operands = 1,
    .description =
        "Fits each application's time and power against nodes and the clock or cap (the PASS\n"
        "model), and reports the error on held-out runs. Without a table it fits the tagged runs\n"
        "in the store. A table has time_s, one or more of nodes, mhz and cap_w, and optionally\n"
        "app, machine, ranks, power_w (of all the nodes' CPUs) and mem_accesses.",
    .examples = "  joulery fit --tag solver\n"
                "  joulery fit runs.csv --export-json profiles.json\n"
                "  joulery sim jobs.txt --policy parm --budget 40kW --profiles profiles.json\n",
};

static gboolean keep_machine(GPtrArray *samples, const char *machine, GError **error)
{
    for (guint i = samples->len; machine && i-- > 0;) {
        if (g_ascii_strcasecmp(((ScalingSample *)samples->pdata[i])->machine, machine) != 0)
            g_ptr_array_remove_index(samples, i);
    }
    return samples->len > 0 || error_input(error, "--machine: no run is on '%s'", machine);
}

int main(int argc, char **argv)
{
    g_autofree char *store_option = NULL, *machine = NULL, *export = NULL;
    g_auto(GStrv) tags = NULL;
    static TableOptions reading;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        {"tag", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &tags,
         "Fit only this tag's stored runs; may be repeated", "NAME"},
        {"machine", 0, 0, G_OPTION_ARG_FILENAME, &machine,
         "Fit only the runs on this machine or node type", "NAME"},
        TABLE_OPTION_DECIMAL(&reading),
        CLI_OPTION_EXPORT_JSON(&export),
        CLI_OPTION_JSON(&json),
        CLI_OPTION_STORE(&store_option),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) ||
        (argv[1] && tags && !error_input(&error, "give a table or --tag, not both")))
        return cli_fail(error);

    g_autofree char *store = store_locate(store_option);
    g_autoptr(GPtrArray) samples = argv[1] ? samples_from_table(argv[1], reading, &error)
                                           : samples_from_store(store, tags, &error);
    if (!samples || !keep_machine(samples, machine, &error))
        return cli_fail(error);
    g_autoptr(json_t) document = samples_fit(samples);
    if (export && !cli_export_json(document, export, &error))
        return cli_fail(error);
    if (json)
        return cli_print_json(document);
    profiles_print(json_object_get(document, "profiles"), stdout);
    return cli_done();
}
