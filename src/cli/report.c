#include <string.h>

#include "cli/cli.h"
#include "cli/find_run.h"
#include "cli/views/summary_view.h"
#include "model/tables/rates.h"
#include "runs/report/page.h"
#include "runs/report/run_page.h"
#include "runs/report/sides.h"
#include "runs/store/searches.h"
#include "runs/store/store.h"

#define MAX_SIDES 26
#define TITLE_WIDTH 60

static const Usage USAGE = {
    .name = "report",
    .operands = "[RUN...]",
    .max_operands = MAX_SIDES,
    .description =
        "Writes one HTML file that shows where a run's energy went, and needs nothing\n"
        "else to open. Several runs are compared and overlaid. RUN is as for 'compare',\n"
        "and is 'last' by default. search:ID or search:last shows what 'tune' found.",
    .examples = "  joulery report -o solver.html\n"
                "  joulery report tag:before tag:after -o change.html --carbon 350g/kWh\n",
};

static json_t *page_of_runs(const char *store, char *const *names, const Tariff *tariff, char **id,
                            GError **error)
{
    g_autoptr(json_t) sides = sides_load(store, cli_find_run, names, error);
    if (!sides || !sides_add_cost(sides, tariff, error))
        return NULL;
    const json_t *run = json_array_get(json_object_get(json_array_get(sides, 0), "runs"), 0);
    *id = g_strdup(json_get_string(run, "id", "run"));
    return run_page_new(sides, error);
}

static json_t *page_of_search(const char *store, const char *name, char **id, GError **error)
{
    json_t *search = searches_load(store, name, error);
    if (!search)
        return NULL;
    *id = g_strdup(json_get_string(search, "id", "search"));
    g_autofree char *title = summary_command_line(search, TITLE_WIDTH);
    json_t *page = page_new(title);
    page_add(page, "tuning", search);
    return page;
}

int main(int argc, char **argv)
{
    g_autofree char *store_option = NULL, *output = NULL;
    gboolean json = FALSE;
    TariffOptions rates = {0};
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "The file to write (default: joulery-ID.html)", "FILE"},
        TARIFF_OPTIONS(&rates),
        CLI_OPTION_JSON(&json),
        CLI_OPTION_STORE(&store_option),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(Tariff) tariff = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) ||
        !(tariff = tariff_read(&rates, &error)))
        return cli_fail(error);

    g_autofree char *store = store_locate(store_option);
    g_autofree char *id = NULL;
    g_autoptr(json_t) page =
        argc == 2 && g_str_has_prefix(argv[1], SEARCH_PREFIX)
            ? page_of_search(store, argv[1] + strlen(SEARCH_PREFIX), &id, &error)
            : page_of_runs(store, argc > 1 ? argv + 1 : (char *[]){"last", NULL}, tariff, &id,
                           &error);
    if (!page)
        return cli_fail(error);

    if (!output && !json) {
        output = g_strdup_printf("joulery-%s.html", id);
        g_strdelimit(output, "/", '_');
    }
    if (output && !page_write(page, output, &error))
        return cli_fail(error);
    if (output && strcmp(output, "-") != 0)
        fprintf(stderr, "Wrote %s\n", output);
    return json ? cli_print_json(page) : 0;
}
