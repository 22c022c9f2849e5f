#include <unistd.h>

#include "cli/cli.h"
#include "job/interleave.h"
#include "report/comparison.h"
#include "report/sides.h"
#include "store/store.h"
#include "table/rates.h"
#include "view/comparison_view.h"
#include "view/progress.h"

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
    progress_update(progress, done);
}

/* With --json, standard output is ours, so the commands' goes to standard error. */
static json_t *measure_sides(char **commands, int repeats, JobOptions options, gboolean json,
                             GError **error)
{
    int output = dup(STDOUT_FILENO);
    if (json)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    Progress progress =
        progress_start("runs", repeats * (int)g_strv_length(commands), isatty(STDOUT_FILENO));
    g_autoptr(json_t) groups =
        job_interleave(commands, repeats, options, show_progress, &progress, error);
    progress_finish(&progress);
    dup2(output, STDOUT_FILENO);
    close(output);

    json_t *sides = groups ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(groups); i++) {
        json_t *side = side_new(commands[i]);
        for (int j = 0; j < repeats; j++)
            side_add(side, json_array_get(json_array_get(groups, i), j), NULL);
        json_array_append_new(sides, side);
    }
    return sides;
}

int main(int argc, char **argv)
{
    g_autofree char *store_option = NULL, *sysroot = NULL, *limit = NULL, *export = NULL;
    int repeats = DEFAULT_REPEATS;
    gboolean commands = FALSE, json = FALSE;
    TariffOptions rates = {0};
    const GOptionEntry entries[] = {
        {"commands", 0, 0, G_OPTION_ARG_NONE, &commands,
         "The operands are shell commands: measure them in turn", NULL},
        {"repeat", 0, 0, G_OPTION_ARG_INT, &repeats, "Run each command N times (default: 10)", "N"},
        {"fail-above", 0, 0, G_OPTION_ARG_FILENAME, &limit,
         "Exit with 1 if energy rose by more than this, and not by noise", "PERCENT"},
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

    g_autofree char *store = store_locate(store_option);
    JobOptions options = {.store = store, .sysroot = sysroot};
    g_autoptr(json_t) sides = commands ? measure_sides(argv + 1, repeats, options, json, &error)
                                       : sides_load(store, argv + 1, &error);
    if (!sides || !sides_add_cost(sides, tariff, &error))
        return cli_fail(error);

    g_autoptr(json_t) comparison = comparison_new(sides);
    if (json)
        json_print(comparison, stdout);
    else
        comparison_print(comparison, commands ? stderr : stdout);
    int status = cli_done();
    if ((export && !cli_export_json(comparison, export, &error)) ||
        (limit && (!comparison_check_fair(comparison, &error) ||
                   !comparison_check_limit(comparison, limit_percent, &error))))
        return cli_fail(error);
    return status;
}
