#include "cli/cli.h"
#include "cli/commands.h"
#include "store/store.h"
#include "store/summary.h"
#include "view/summary_view.h"

#define DEFAULT_COUNT 20

static const Usage USAGE = {
    .name = "list",
    .description = "Lists stored runs, the newest first.",
    .examples = "  joulery list\n"
                "  joulery list --tag solver --json\n",
};

int list_main(int argc, char **argv)
{
    g_autofree char *store_option = NULL, *tag = NULL;
    int count = G_MININT;
    gboolean all = FALSE, json = FALSE;
    const GOptionEntry entries[] = {
        {"count", 'n', 0, G_OPTION_ARG_INT, &count,
         "List the latest N (default: 20 in the table, else all)", "N"},
        {"all", 'a', 0, G_OPTION_ARG_NONE, &all, "List every run", NULL},
        {"tag", 0, 0, G_OPTION_ARG_FILENAME, &tag, "Only runs with this tag", "NAME"},
        CLI_OPTION_JSON(&json),
        CLI_OPTION_STORE(&store_option),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) ||
        (count != G_MININT && !cli_check_count("--count", count, G_MAXINT, &error)))
        return cli_fail(error);
    if (count == G_MININT)
        count = all || json ? G_MAXINT : DEFAULT_COUNT;

    g_autofree char *store = store_locate(store_option);
    g_autoptr(StoreWalk) walk = store_walk_new(store);
    g_autoptr(json_t) runs = json_array();
    const char *folder = NULL;
    while ((folder = store_walk_next(walk)) && (int)json_array_size(runs) < count) {
        g_autoptr(GError) damage = NULL;
        g_autoptr(json_t) summary = summary_load(folder, &damage);
        if (!summary)
            cli_warn(damage->message);
        else if (!tag || g_strcmp0(json_get_string(summary, "tag", NULL), tag) == 0)
            json_array_append(runs, summary);
    }

    if (json) {
        g_autoptr(json_t) document = json_pack("{sO}", "runs", runs);
        return cli_print_json(document);
    }
    if (json_array_size(runs) == 0)
        printf("No runs%s in %s. 'joulery run COMMAND' makes one.\n", tag ? " with that tag" : "",
               store);
    else
        summary_print_list(runs, stdout);
    if (folder)
        puts("There are older runs: add --all.");
    return cli_done();
}
