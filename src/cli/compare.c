#include <unistd.h>

#include "base/progress_bar.h"
#include "cli/cli.h"
#include "cli/find_run.h"
#include "cli/views/comparison_view.h"
#include "job/interleave.h"
#include "model/tables/rates.h"
#include "runs/report/comparison.h"
#include "runs/report/sides.h"
#include "runs/store/store.h"

#define DEFAULT_REPEATS 10
#define MAX_REPEATS 10000

static const Usage USAGE = {
    .name = "compare",
    .operands = "RUN RUN...",
    .min_operands = 2,
    .max_operands = CLI_ANY_NUMBER,
    .description =
        "Sets runs against the first, and says which differences stand out from the noise.\n"
        "A RUN brings its repeats along. It may also be several runs with commas between them,\n"
        "tag:NAME, or a file from --export-json.",
    .examples = "  joulery compare tag:before tag:after\n"
                "  joulery compare --commands './solver --spin' './solver --sleep'\n"
                "  joulery compare baseline.json last --fail-above 5%\n",
};

static void show_progress(int done, void *progress)
{
    progress_bar_update(progress, done);
}

static json_t *measure_sides(char **commands, int repeats, JobOptions options, gboolean json,
                             gboolean hides_output, GError **error)
{
    int output = cli_divert_output(json);
    g_auto(Streams) streams = streams_open(hides_output);
    ProgressBar progress = progress_bar_start("runs", repeats * (int)g_strv_length(commands),
                                              !hides_output && isatty(STDOUT_FILENO));
    g_autoptr(json_t) groups =
        job_interleave(commands, repeats, options, &streams, show_progress, &progress, error);
    progress_bar_finish(&progress);
    cli_restore_output(output);

    json_t *sides = groups ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(groups); i++) {
        json_t *side = side_new(commands[i]);
        for (int j = 0; j < repeats; j++)
            side_add(side, json_array_get(json_array_get(groups, i), j), NULL);
        json_array_append_new(sides, side);
    }
    return sides;
}

static void suggest_report(const json_t *comparison)
{
    const json_t *side = NULL;
    size_t i = 0;
    fputs("\nFor the plots: joulery report", stderr);
    json_array_foreach (json_object_get(comparison, "sides"), i, side) {
        g_auto(GStrv) ids = json_to_strv(json_object_get(side, "runs"));
        fprintf(stderr, " %s", ids[0] ? ids[0] : "");
    }
    fputc('\n', stderr);
}

int main(int argc, char **argv)
{
    g_autofree char *store_option = NULL, *sysroot = NULL, *limit = NULL, *export = NULL;
    int repeats = DEFAULT_REPEATS;
    gboolean commands = FALSE, json = FALSE, hides_output = FALSE;
    JobOptions options = {0};
    TariffOptions rates = {0};
    const GOptionEntry entries[] = {
        {"commands", 0, 0, G_OPTION_ARG_NONE, &commands,
         "The operands are shell commands: measure them in turn", NULL},
        {"repeat", 0, 0, G_OPTION_ARG_INT, &repeats, "Run each command N times (default: 10)", "N"},
        CLI_OPTION_HIDE_OUTPUT(&hides_output),
        CLI_OPTIONS_PROBES(&options.openmp, &options.mpi),
        {"fail-above", 0, 0, G_OPTION_ARG_FILENAME, &limit,
         "Exit with 1 if energy rose by more than this, and not by noise", "P%"},
        TARIFF_OPTIONS(&rates),
        CLI_OPTION_JSON(&json),
        CLI_OPTION_EXPORT_JSON(&export),
        CLI_OPTION_STORE(&store_option),
        CLI_OPTION_SYSROOT(&sysroot),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(Tariff) tariff = NULL;
    double limit_percent = 0;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) ||
        !cli_check_count("--repeat", repeats, MAX_REPEATS, &error) ||
        (limit && !quantity_parse("--fail-above", limit, UNIT_PERCENT, &limit_percent, &error)) ||
        (export && !cli_check_writable(export, &error)) || !(tariff = tariff_read(&rates, &error)))
        return cli_fail(error);

    if (!commands && (options.openmp || options.mpi)) {
        error_input(&error,
                    "--openmp and --mpi need --commands: stored runs are as they were measured");
        return cli_fail(error);
    }

    g_autofree char *store = store_locate(store_option);
    options.store = store;
    options.sysroot = sysroot;
    g_autoptr(json_t) sides =
        commands ? measure_sides(argv + 1, repeats, options, json, hides_output, &error)
                 : sides_load(store, cli_find_run, argv + 1, &error);
    if (!sides || !sides_add_cost(sides, tariff, &error))
        return cli_fail(error);

    g_autoptr(json_t) comparison = comparison_new(sides);
    if (json)
        json_print(comparison, stdout);
    else
        comparison_print(comparison, commands ? stderr : stdout);
    if (commands && !json)
        suggest_report(comparison);
    int status = cli_done();
    if ((export && !cli_export_json(comparison, export, &error)) ||
        (limit && (!comparison_check_fair(comparison, &error) ||
                   !comparison_check_limit(comparison, limit_percent, &error))))
        return cli_fail(error);
    return status;
}
