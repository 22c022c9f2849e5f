#include "cli/cli.h"
#include "cli/commands.h"
#include "store/store.h"
#include "store/summary.h"
#include "view/summary_view.h"

static const Usage USAGE = {
    .name = "show",
    .operands = "[RUN]",
    .max_operands = 1,
    .description = "Prints a stored run's summary. RUN is an id or the start of one, a run's\n"
                   "folder, a Slurm job id, or 'last', which is the default.",
    .examples = "  joulery show\n"
                "  joulery show 20270102-1615 --json\n",
};

int show_main(int argc, char **argv)
{
    g_autofree char *store_option = NULL;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {
        CLI_OPTION_JSON(&json), CLI_OPTION_STORE(&store_option), {NULL}};
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error))
        return cli_fail(error);

    g_autofree char *store = store_locate(store_option);
    g_autofree char *folder = store_find_run(store, argc > 1 ? argv[1] : "last", &error);
    g_autoptr(json_t) summary = folder ? summary_load(folder, &error) : NULL;
    if (!summary)
        return cli_fail(error);
    if (json)
        return cli_print_json(summary);
    summary_print(summary, FALSE, stdout);
    return cli_done();
}
