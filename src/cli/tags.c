/* joulery tags: what each tag's runs predict. */
#include "base/quantity.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/views/forecast_view.h"
#include "cluster/client/client.h"
#include "plan/tags/overview.h"
#include "runs/store/store.h"

static const Usage USAGE = {
    .name = "tags",
    .operands = "[NAME]",
    .max_operands = 1,
    .description =
        "Lists the energy tags or, for one, its time, power and energy at every setting, with\n"
        "the setting of its next run. A tag has a table for each node type and job size.",
    .examples = "  joulery tags\n  joulery tags solver\n  joulery tags --site\n",
};

static void print_list(const json_t *overviews)
{
    g_autoptr(TextGrid) grid = text_grid_new("lrllrl");
    text_grid_row(grid, "TAG", "RUNS", "SIZE", "POLICY", "SAVING", "NODE TYPE");
    for (size_t i = 0; i < json_array_size(overviews); i++) {
        const json_t *overview = json_array_get(overviews, i);
        double default_j = json_get_number(json_object_get(overview, "default"), "energy_j");
        double pick_j = json_get_number(json_object_get(overview, "pick"), "energy_j");
        text_grid_cell(grid, "%s", json_get_string(overview, "tag", ""));
        text_grid_cell(grid, "%.0f", json_get_number(overview, "runs"));
        text_grid_cell(grid, "%s", json_get_string(overview, "size", ""));
        text_grid_cell(grid, "%s", json_get_string(overview, "policy", ""));
        text_grid_cell(grid, "%s",
                       default_j > 0
                           ? quantity_format(100 - 100 * pick_j / default_j, UNIT_PERCENT).text
                           : "");
        text_grid_cell(grid, "%s", json_get_string(overview, "node_type", ""));
    }
    text_grid_print(grid, "", stdout);
}

static void print_tables(const json_t *overviews, gboolean is_site)
{
    for (size_t i = 0; i < json_array_size(overviews); i++) {
        const json_t *overview = json_array_get(overviews, i);
        g_autofree char *type = text_printable(json_get_string(overview, "node_type", ""));
        if (is_site) {
            double n_tags = json_get_number(overview, "tags");
            printf("%sThe mean of %.0f tag%s on %s\n\n", i ? "\n" : "", n_tags,
                   n_tags == 1 ? "" : "s", type);
            forecasts_print_means(overview, stdout);
            continue;
        }
        g_autofree char *size = text_printable(json_get_string(overview, "size", ""));
        printf("%s%s on %s: %.0f runs, with figures for one node%s\n\n", i ? "\n" : "", size, type,
               json_get_number(overview, "runs"),
               json_is_true(json_object_get(overview, "per_work")) ? " and one unit of work" : "");
        if (json_object_get(overview, "settings"))
            forecasts_print(overview, stdout);
        printf("\n  %s: %s\n", json_get_string(overview, "policy", ""),
               json_get_string(overview, "reason", ""));
    }
}

static json_t *load_own(const char *store, char **names)
{
    g_auto(GStrv) tags = *names ? g_strdupv(names) : store_list_tags(store);
    json_t *overviews = json_array();
    for (char **tag = tags; *tag; tag++) {
        g_autoptr(json_t) own = tag_overview(store, *tag);
        json_array_extend(overviews, own);
    }
    return overviews;
}

static json_t *load_from_cluster(G_GNUC_UNUSED const char *name, GError **error)
{
#ifdef JOULERY_HAS_CLUSTER
    g_autoptr(json_t) reply =
        controller_client_ask_once("/v1/tags", json_pack("{so*}", "tag", json_text(name)), error);
    return json_incref(json_object_get(reply, "tags"));
#else
    error_failed(error, "--cluster: this joulery was built without the cluster's libraries");
    return NULL;
#endif
}

int main(int argc, char **argv)
{
    g_autofree char *store_option = NULL;
    gboolean json = FALSE, is_site = FALSE, is_cluster = FALSE;
    const GOptionEntry entries[] = {
        {"site", 0, 0, G_OPTION_ARG_NONE, &is_site,
         "Average over all tags, and recommend a default setting", NULL},
        {"cluster", 0, 0, G_OPTION_ARG_NONE, &is_cluster,
         "The tags that were given to sbatch, and not to 'joulery run'", NULL},
        CLI_OPTION_JSON(&json),
        CLI_OPTION_STORE(&store_option),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error))
        return cli_fail(error);

    g_autofree char *store = store_locate(store_option);
    g_autoptr(json_t) overviews =
        is_cluster ? load_from_cluster(argv[1], &error) : load_own(store, argv + 1);
    if (!overviews)
        return cli_fail(error);
    if (argv[1] && json_array_size(overviews) == 0) {
        error_input(&error, "no runs tagged '%s' in %s (see 'joulery tags')", argv[1],
                    is_cluster ? "the cluster's accounts" : store);
        return cli_fail(error);
    }

    g_autoptr(json_t) shown = is_site ? tag_site_overview(overviews) : json_incref(overviews);
    if (json) {
        g_autoptr(json_t) document = json_pack("{sO}", is_site ? "node_types" : "tags", shown);
        return cli_print_json(document);
    }
    if (json_array_size(shown) == 0)
        puts("No tag has run yet. Try: joulery run --tag NAME --policy min-energy COMMAND");
    else if (argv[1] || is_site)
        print_tables(shown, is_site);
    else
        print_list(shown);
    return cli_done();
}
