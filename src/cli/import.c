#include <math.h>

#include "cli/cli.h"
#include "cli/find_run.h"
#include "cli/views/phases_view.h"
#include "cli/views/summary_view.h"
#include "runs/import/import.h"
#include "runs/store/store.h"

static const Usage USAGE = {
    .name = "import",
    .operands = "[PART=]FILE...",
    .min_operands = 1,
    .max_operands = CLI_ANY_NUMBER,
    .description =
        "Stores other tools' logs of one machine as one run, counting nothing twice. It reads\n"
        "turbostat, perf stat -x, nvidia-smi, ipmitool, Intel Power Gadget, Watts Up, sar, and "
        "any\n"
        "table of times and watts. A Hadoop job history or a Spark event log adds its phases.\n"
        "For a file NAME.EXT, a program joulery-import-EXT on the PATH is asked to print it as "
        "one\n"
        "of these. PART says what a meter was wired to, such as gpu/1; by default, the whole node.",
    .examples = "  joulery import wall-meter.csv turbostat.txt nvidia-smi.csv\n"
                "  joulery import --run last spark-events/eventlog_v2_local-1532512550423\n",
};

static gboolean parse_interval(const char *text, int64_t *interval_ns, GError **error)
{
    double interval_s = 0;
    if (!quantity_parse("--interval", text, UNIT_S, &interval_s, error))
        return FALSE;
    *interval_ns = llround(MIN(interval_s, 1e6) * 1e9);
    return (interval_s >= 1e-6 && interval_s <= 1e6) ||
           error_input(error, "--interval: %s is not from 1us to 1000000s", text);
}

int main(int argc, char **argv)
{
    g_autofree char *store_option = NULL, *interval = NULL, *run = NULL;
    gboolean json = FALSE;
    ImportOptions options = {0};
    const GOptionEntry entries[] = {
        {"run", 0, 0, G_OPTION_ARG_FILENAME, &run, "Lay a job log's phases over this stored run",
         "RUN"},
        {"node", 0, 0, G_OPTION_ARG_FILENAME, &options.node, "The machine's name", "NAME"},
        {"tag", 0, 0, G_OPTION_ARG_FILENAME, &options.tag, "A name for this kind of job", "NAME"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &options.format,
         "Read the files as this format, instead of recognising theirs", "NAME"},
        {"column", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.columns,
         "A table's column of power; may be repeated", "[PART=]NAME"},
        {"interval", 0, 0, G_OPTION_ARG_FILENAME, &interval,
         "The time between the readings of a log without times", "TIME"},
        {"start", 0, 0, G_OPTION_ARG_FILENAME, &options.start, "When a log without dates began",
         "DATE"},
        TABLE_OPTIONS_TIME(&options.table),
        TABLE_OPTION_DECIMAL(&options.table),
        CLI_OPTION_JSON(&json),
        CLI_OPTION_STORE(&store_option),
        CLI_OPTION_SYSROOT(&options.sysroot),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) ||
        (interval && !parse_interval(interval, &options.interval_ns, &error)))
        return cli_fail(error);

    g_autofree char *store = store_locate(store_option);
    options.store = store;
    g_autofree char *onto = run ? cli_find_run(store, run, &error) : NULL;
    g_autoptr(json_t) summary = error ? NULL : import_files(argv + 1, onto, &options, &error);
    if (!summary)
        return cli_fail(error);
    if (!json_object_get(summary, "id"))
        cli_warn("a job log holds no power, so nothing is stored: add a power log, or --run RUN");
    if (json)
        return cli_print_json(summary);
    if (json_object_get(summary, "id"))
        summary_print(summary, FALSE, stdout);
    else
        phases_print(summary, stdout);
    return cli_done();
}
