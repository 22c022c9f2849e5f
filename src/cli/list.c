#include <string.h>

#include "cli/cli.h"
#include "cli/views/summary_view.h"
#include "model/tables/rates.h"
#include "runs/report/cost.h"
#include "runs/report/run_table.h"
#include "runs/store/searches.h"
#include "runs/store/store.h"
#include "runs/store/summary.h"

#define DEFAULT_COUNT 20

static const Usage USAGE = {
    .name = "list",
    .description = "Lists stored runs, the newest first.",
    .examples = "  joulery list\n"
                "  joulery list --tag solver --csv > runs.csv\n",
};

/* Yields the selected runs one at a time, so that memory does not grow with their number. */
typedef struct {
    StoreWalk *walk;
    const char *tag;
    const json_t *ids; /* of the only runs to list; may be NULL */
    const Tariff *tariff;
    int left;
    gboolean has_older;
    GError *failure;
} Listing;

static json_t *next_run(Listing *listing)
{
    for (const char *folder; (folder = store_walk_next(listing->walk));) {
        if (listing->ids && !json_object_get(listing->ids, strrchr(folder, '/') + 1))
            continue;
        if ((listing->has_older = listing->left == 0))
            return NULL;
        g_autoptr(GError) damage = NULL;
        g_autoptr(json_t) summary = summary_load_tagged(folder, listing->tag, &damage);
        if (damage) {
            cli_warn(damage->message);
        } else if (summary) {
            listing->left--;
            return cost_add(summary, folder, listing->tariff, &listing->failure)
                       ? g_steal_pointer(&summary)
                       : NULL;
        }
    }
    return NULL;
}

static void print_json(Listing *listing)
{
    fputs("{\"runs\": [", stdout);
    const char *separator = "\n";
    for (json_t *summary; !ferror(stdout) && (summary = next_run(listing)); separator = ",\n") {
        g_autofree char *text = json_dumps(summary, JSON_REAL_PRECISION(15));
        printf("%s%s", separator, text);
        json_decref(summary);
    }
    puts("\n]}");
}

static void print_csv(Listing *listing)
{
    g_autoptr(RunTable) table = run_table_new(&listing->failure);
    for (json_t *summary; table && (summary = next_run(listing)); json_decref(summary))
        run_table_add(table, summary);
    if (!listing->failure)
        run_table_write(table, stdout, &listing->failure);
}

static void print_table(Listing *listing, const char *store)
{
    g_autoptr(TextGrid) grid = NULL;
    for (json_t *summary; (summary = next_run(listing)); json_decref(summary))
        grid = summary_add_to_list(grid, summary);
    if (grid)
        text_grid_print(grid, "", stdout);
    else if (!listing->failure)
        printf("No runs%s in %s. 'joulery run COMMAND' makes one.\n",
               listing->tag ? " with that tag" : "", store);
    if (listing->has_older)
        puts("There are older runs: add --all.");
}

int main(int argc, char **argv)
{
    g_autofree char *store_option = NULL, *tag = NULL, *search = NULL;
    int count = G_MININT;
    gboolean all = FALSE, json = FALSE, csv = FALSE;
    TariffOptions rates = {0};
    const GOptionEntry entries[] = {
        {"count", 'n', 0, G_OPTION_ARG_INT, &count,
         "List the latest N (default: 20 in the table, else all)", "N"},
        {"all", 'a', 0, G_OPTION_ARG_NONE, &all, "List every run", NULL},
        {"tag", 0, 0, G_OPTION_ARG_FILENAME, &tag, "Only runs with this tag", "NAME"},
        {"search", 0, 0, G_OPTION_ARG_FILENAME, &search,
         "Only the trials that succeeded in this search of 'tune', or in the last", "ID|last"},
        {"csv", 0, 0, G_OPTION_ARG_NONE, &csv, "Print a row for each run, with its parameters",
         NULL},
        CLI_OPTION_JSON(&json),
        TARIFF_OPTIONS(&rates),
        CLI_OPTION_STORE(&store_option),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(Tariff) tariff = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) ||
        (count != G_MININT && !cli_check_count("--count", count, G_MAXINT, &error)) ||
        !(tariff = tariff_read(&rates, &error)) ||
        !(!json || !csv || error_input(&error, "choose either --json or --csv")) ||
        !(json || csv || tariff_is_empty(tariff) ||
          error_input(&error, "rates need --csv or --json")))
        return cli_fail(error);
    if (count == G_MININT)
        count = all || json || csv ? G_MAXINT : DEFAULT_COUNT;

    g_autofree char *store = store_locate(store_option);
    g_autoptr(json_t) ids = search ? searches_sound_runs(store, search, &error) : NULL;
    if (error)
        return cli_fail(error);
    g_autoptr(StoreWalk) walk = store_walk_new(store);
    Listing listing = {.walk = walk, .tag = tag, .ids = ids, .tariff = tariff, .left = count};
    if (json)
        print_json(&listing);
    else if (csv)
        print_csv(&listing);
    else
        print_table(&listing, store);
    error = listing.failure;
    return error ? cli_fail(error) : cli_done();
}
