#include <math.h>
#include <string.h>

#include "base/quantity.h"
#include "cli/cli.h"
#include "cli/find_run.h"
#include "cli/views/summary_view.h"
#include "runs/report/export.h"
#include "runs/store/store.h"

static const Usage USAGE = {
    .name = "export",
    .operands = "[RUN]",
    .max_operands = 1,
    .description =
        "Writes a run's power over time, or its totals, for each component at a level of\n"
        "the cluster. RUN is 'last' by default.",
    .examples = "  joulery export last > power.csv\n"
                "  joulery export last --activity --interval 10s\n"
                "  joulery export 4711 -l rack --topology topology.conf -s\n"
                "  joulery export 4711 -i n07 -r --format perfetto -o n07.json\n",
};

static gboolean parse_format(const char *name, ExportFormat *format, GError **error)
{
    static const char *const names[] = {"csv", "json", "perfetto"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        *format = i;
        if (g_ascii_strcasecmp(name, names[i]) == 0)
            return TRUE;
    }
    return error_input(error, "--format: '%s' is not csv, json or perfetto", name);
}

static gboolean parse_interval(const char *text, int64_t *interval_us, GError **error)
{
    double interval_s = 0;
    if (!quantity_parse("--interval", text, UNIT_S, &interval_s, error))
        return FALSE;
    *interval_us = llround(MIN(interval_s, 1e9) * 1e6);
    return *interval_us > 0 || error_input(error, "--interval: %s is less than 1us", text);
}

static gboolean check_choices(const ExportOptions *options, gboolean summary, GError **error)
{
    if (options->folder && (summary || options->format != EXPORT_CSV))
        return error_input(error, "--split writes only traces, and only as CSV");
    return !summary || options->format != EXPORT_PERFETTO ||
           error_input(error, "a summary has no time line: choose --format csv or json");
}

static gboolean check_activity(const ExportOptions *options, Selection *selection, gboolean summary,
                               GError **error)
{
    if (summary || options->folder || selection->is_recursive ||
        (selection->level && g_ascii_strcasecmp(selection->level, "server") != 0))
        return error_input(
            error,
            "--activity is one table of servers over time: leave out -l, -r, -s and --split");
    selection->level = "server";
    return TRUE;
}

int main(int argc, char **argv)
{
    g_autofree char *store_option = NULL, *format = NULL, *output = NULL, *interval = NULL;
    gboolean summary = FALSE, activity = FALSE, json = FALSE;
    Selection selection = {0};
    ExportOptions options = {.stream = stdout};
    const GOptionEntry entries[] = {
        {"level", 'l', 0, G_OPTION_ARG_FILENAME, &selection.level,
         "cluster, rack, server (the default), package or cpucore", "LEVEL"},
        {"item", 'i', 0, G_OPTION_ARG_FILENAME, &selection.item,
         "Only this rack, node or package, or what lies within it", "NAME"},
        {"recursive", 'r', 0, G_OPTION_ARG_NONE, &selection.is_recursive,
         "Also every measured level below", NULL},
        {"summary", 's', 0, G_OPTION_ARG_NONE, &summary, "Totals instead of traces", NULL},
        {"activity", 0, 0, G_OPTION_ARG_NONE, &activity,
         "Each server's power beside its CPU, memory, disk, network and GPU use", NULL},
        {"topology", 0, 0, G_OPTION_ARG_FILENAME, &selection.topology,
         "Which nodes each rack holds (default: Slurm's topology.conf)", "FILE"},
        {"interval", 0, 0, G_OPTION_ARG_FILENAME, &interval, "Give means over this long", "TIME"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format, "csv (the default), json or perfetto",
         "NAME"},
        CLI_OPTION_JSON(&json),
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write to this file", "FILE"},
        {"split", 0, 0, G_OPTION_ARG_FILENAME, &options.folder,
         "Write a CSV file for each node and component into this folder", "DIR"},
        CLI_OPTION_STORE(&store_option),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) ||
        !parse_format(format ? format
                      : json ? "json"
                             : "csv",
                      &options.format, &error) ||
        (interval && !parse_interval(interval, &options.interval_us, &error)) ||
        !check_choices(&options, summary, &error) ||
        (activity && !check_activity(&options, &selection, summary, &error)))
        return cli_fail(error);

    g_autofree char *store = store_locate(store_option);
    g_autofree char *folder = cli_find_run(store, argc > 1 ? argv[1] : "last", &error);
    g_autoptr(StoredRun) run = folder ? stored_run_open(folder, &error) : NULL;
    g_autoptr(GPtrArray) groups = run ? hierarchy_select(run, &selection, &error) : NULL;
    if (groups && output && strcmp(output, "-") != 0 && !freopen(output, "we", stdout))
        error_system(&error, "cannot write %s", output);
    if (!groups || error)
        return cli_fail(error);

    summary_print_flags(json_object_get(run->summary, "flags"), stderr);
    if (summary)
        export_summary(run, groups, &options);
    else if (!(activity && options.format != EXPORT_PERFETTO ? export_activity : export_traces)(
                 run, groups, &options, &error))
        return cli_fail(error);
    return cli_done();
}
