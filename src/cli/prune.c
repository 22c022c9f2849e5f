#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/quantity.h"
#include "cli/cli.h"
#include "runs/store/prune.h"
#include "runs/store/store.h"

static const Usage USAGE = {
    .name = "prune",
    .description =
        "Lists the runs that are too old or do not fit, and deletes them once you agree.\n"
        "Without a terminal or --yes, it only lists them.",
    .examples = "  joulery prune --older-than 90d\n"
                "  joulery prune --max-size 2GB --yes\n",
};

/* A bare "30" would be seconds or bytes, and delete nearly everything. */
static gboolean parse_limit(const char *option, const char *text, Unit unit, double *value,
                            GError **error)
{
    if (!text)
        return TRUE;
    return quantity_parse(option, text, unit, value, error) &&
           (*value == 0 || g_ascii_isalpha(text[strlen(text) - 1]) ||
            error_input(error, "%s: give '%s' a unit, like %s", option, text,
                        unit == UNIT_S ? "90d" : "2GB"));
}

static void print_plan(const PrunePlan *plan, FILE *stream)
{
    for (guint i = 0; i < plan->pruned->len; i++) {
        const PrunedRun *run = &g_array_index(plan->pruned, PrunedRun, i);
        fprintf(stream, "%s  %8s\n", strrchr(run->folder, '/') + 1,
                quantity_format(run->bytes, UNIT_BYTE).text);
    }
    fprintf(stream, "Runs to delete: %u (%s). To keep: %d (%s).\n", plan->pruned->len,
            quantity_format(plan->pruned_bytes, UNIT_BYTE).text, plan->n_kept,
            quantity_format(plan->kept_bytes, UNIT_BYTE).text);
    fflush(stream);
}

static gboolean user_agrees(void)
{
    char answer[8] = "";
    if (!isatty(STDIN_FILENO))
        return FALSE;
    fputs("Delete them? [y/N] ", stderr);
    return fgets(answer, sizeof answer, stdin) && g_ascii_tolower(*answer) == 'y';
}

static int print_json(const PrunePlan *plan, gboolean deletes)
{
    json_t *ids = json_array();
    for (guint i = 0; i < plan->pruned->len; i++)
        json_array_append_new(
            ids, json_text(strrchr(g_array_index(plan->pruned, PrunedRun, i).folder, '/') + 1));
    g_autoptr(json_t) document = json_pack("{so sI sb}", "runs", ids, "bytes",
                                           (json_int_t)plan->pruned_bytes, "deleted", deletes);
    return cli_print_json(document);
}

int main(int argc, char **argv)
{
    g_autofree char *store_option = NULL, *age = NULL, *size = NULL;
    gboolean yes = FALSE, dry_run = FALSE, json = FALSE;
    const GOptionEntry entries[] = {
        {"older-than", 0, 0, G_OPTION_ARG_FILENAME, &age, "Runs stored longer ago than this",
         "TIME"},
        {"max-size", 0, 0, G_OPTION_ARG_FILENAME, &size, "The oldest runs, until the rest fit",
         "SIZE"},
        {"yes", 'y', 0, G_OPTION_ARG_NONE, &yes, "Delete without asking", NULL},
        {"dry-run", 0, 0, G_OPTION_ARG_NONE, &dry_run, "Only list them", NULL},
        CLI_OPTION_JSON(&json),
        CLI_OPTION_STORE(&store_option),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    double age_s = INFINITY, most_bytes = INFINITY;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error) ||
        !(age || size || error_input(&error, "prune needs --older-than or --max-size")) ||
        !parse_limit("--older-than", age, UNIT_S, &age_s, &error) ||
        !parse_limit("--max-size", size, UNIT_BYTE, &most_bytes, &error))
        return cli_fail(error);

    g_autofree char *store = store_locate(store_option);
    g_auto(PrunePlan) plan = prune_plan(store, (double)g_get_real_time() / 1e6 - age_s, most_bytes);
    print_plan(&plan, json ? stderr : stdout);
    gboolean deletes = plan.pruned->len > 0 && !dry_run && (yes || user_agrees());
    if (deletes && !prune_apply(store, &plan, &error))
        return cli_fail(error);
    if (json)
        return print_json(&plan, deletes);
    if (plan.pruned->len > 0)
        puts(deletes ? "Deleted." : "Nothing was deleted; --yes does that.");
    return cli_done();
}
