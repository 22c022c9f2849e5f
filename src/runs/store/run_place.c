#include "runs/store/run_place.h"

#include "base/hostlist.h"
#include "runs/store/record.h"
#include "runs/store/store.h"

/* Allows for the nodes' clocks, and for the caches of a network file system. */
#define CLOCK_SLACK_S 120

/* A rank that comes after its node's meter has finished adds a further part, NODE~2, to the run.
 * Returns NULL if this rank is in the run already, and so has gone on to its next command. */
static char *choose_stem(const char *folder, const char *node, int rank)
{
    for (int part = 1;; part++) {
        g_autofree char *stem = part == 1 ? g_strdup(node) : g_strdup_printf("%s~%d", node, part);
        g_autofree char *path = g_strdup_printf("%s/%s.json", folder, stem);
        g_autoptr(json_t) earlier = json_load_file(path, 0, NULL);
        if (!earlier)
            return g_steal_pointer(&stem);
        if (record_lists_rank(earlier, rank))
            return NULL;
    }
}

/* Whether a named run is too old for a node to join. It is open while any of its meters runs, and
 * for a moment afterwards to a node that it expected. */
static gboolean is_closed_to(const char *folder, const json_t *newcomer)
{
    double start_s = json_get_number(newcomer, "start_unix_us") / 1e6;
    g_auto(GStrv) stems = store_list_nodes(folder);
    for (char **stem = stems; *stem; stem++) {
        g_autoptr(json_t) record = record_load(folder, *stem, NULL);
        RunFigures figures = figures_read(record);
        g_auto(GStrv) expected =
            hostlist_expand(json_get_string(record, "expected_nodes", ""), NULL);
        gboolean is_expected = expected && g_strv_contains((const char **)expected,
                                                           json_get_string(newcomer, "node", ""));
        double end_s = json_get_number(record, "start_unix_us") / 1e6 + fmax(figures.time_s, 0);
        if ((is_expected || !figures.is_complete) && start_s < end_s + CLOCK_SLACK_S)
            return FALSE;
    }
    return *stems != NULL;
}

char *run_place_claim(const RunPlace *place, const json_t *record, char **stem, GError **error)
{
    gint64 unix_us = (gint64)json_get_number(record, "start_unix_us");
    g_autofree char *node = g_strcanon(g_strdup(json_get_string(record, "node", "")),
                                       G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_", '_');
    for (int attempt = 0;; attempt++) {
        g_autofree char *folder =
            place->launch ? store_join_run(place->store, place->launch, attempt, unix_us, error)
                          : store_create_run(place->store, unix_us, error);
        if (!folder)
            return NULL;
        if (place->launch && place->is_reusable && is_closed_to(folder, record))
            continue;
        *stem = place->launch ? choose_stem(folder, node, place->rank) : g_strdup(node);
        if (*stem)
            return g_steal_pointer(&folder);
    }
}
