#include <string.h>

#include "base/quantity.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/find_run.h"
#include "cli/views/summary_view.h"
#include "cli/views/tuning_view.h"
#include "meter/usage/launch.h"
#include "runs/store/searches.h"
#include "runs/store/store.h"
#include "runs/store/summary.h"

/* How long the figures of a live run can stand still. A meter on this node writes twice a second.
 * Those of other nodes come through reports or a network file system's cache. */
#define LOCAL_STILL_S 3
#define REMOTE_STILL_S 90

static const Usage USAGE = {
    .name = "show",
    .operands = "[RUN]",
    .max_operands = 1,
    .description = "Prints a stored run's summary. RUN is an id or the start of one, a run's\n"
                   "folder, a Slurm job id, or 'last', which is the default.",
    .examples = "  joulery show\n"
                "  joulery show --follow 4711\n"
                "  joulery show search:last\n"
                "  joulery show 20270102-1615 --json\n",
};

static json_t *load(const char *store, const char *name, GError **error)
{
    g_autofree char *folder = cli_find_records(store, name, error);
    return folder ? summary_load(folder, error) : NULL;
}

static int most_still_s(const json_t *summary)
{
    g_auto(GStrv) nodes = json_to_strv(json_object_get(summary, "nodes"));
    gboolean is_local = g_strv_length(nodes) == 1 && strcmp(nodes[0], launch_node_name()) == 0 &&
                        !json_object_get(summary, "uid");
    return is_local ? LOCAL_STILL_S : REMOTE_STILL_S;
}

/* Prints a running job's progress, and returns its last summary. Takes the first. A killed run
 * never completes, so this also stops when the figures no longer change. */
static json_t *follow(json_t *summary, const char *store, const char *name, GError **error)
{
    double time_s = 0, energy_j = 0;
    for (int n_still = 0; summary && n_still < most_still_s(summary); n_still++) {
        RunFigures figures = figures_read(summary);
        if (figures.is_complete)
            break;
        double now_s = figures.time_s, now_j = figures.total.job.value_j;
        if (now_s > time_s) {
            fprintf(stderr, "%10s %10s %10s\n", quantity_format(now_s, UNIT_S).text,
                    quantity_format(now_j, UNIT_J).text,
                    quantity_format((now_j - energy_j) / (now_s - time_s), UNIT_W).text);
            time_s = now_s;
            energy_j = now_j;
            n_still = 0;
        }
        g_autoptr(json_t) before = summary;
        g_usleep(G_TIME_SPAN_SECOND);
        summary = load(
            store, strcmp(name, "last") == 0 ? json_get_string(before, "id", name) : name, error);
    }
    return summary;
}

int show_main(int argc, char **argv)
{
    g_autofree char *store_option = NULL;
    gboolean json = FALSE, follows = FALSE;
    const GOptionEntry entries[] = {
        {"follow", 'f', 0, G_OPTION_ARG_NONE, &follows,
         "While it runs, print its time, energy and power on standard error", NULL},
        CLI_OPTION_JSON(&json),
        CLI_OPTION_STORE(&store_option),
        {NULL}};
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error))
        return cli_fail(error);

    g_autofree char *store = store_locate(store_option);
    const char *name = argc > 1 ? argv[1] : "last";
    gboolean is_search = g_str_has_prefix(name, SEARCH_PREFIX);
    g_autoptr(json_t) summary = is_search
                                    ? searches_load(store, name + strlen(SEARCH_PREFIX), &error)
                                    : load(store, name, &error);
    if (follows && !is_search)
        summary = follow(summary, store, name, &error);
    if (!summary)
        return cli_fail(error);
    if (json)
        return cli_print_json(summary);
    if (is_search)
        tuning_print(summary, stdout);
    else
        summary_print(summary, FALSE, stdout);
    return cli_done();
}
