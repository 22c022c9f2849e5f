#include "runs/report/sides.h"

#include <string.h>

#include "base/error.h"
#include "runs/report/cost.h"
#include "runs/store/record.h"
#include "runs/store/store.h"
#include "runs/store/summary.h"

#define EXPORT_LIMIT_MIB 128

#define NAME_WIDTH 60

/* The search for the rest of an interrupted group of repeats stops after this many unrelated
 * runs. */
#define MOST_RUNS_BETWEEN_REPEATS 1000

json_t *side_new(const char *name)
{
    return json_pack("{so? s[] s[]}", "name", json_text(name), "runs", "folders");
}

void side_add(json_t *side, json_t *summary, const char *folder)
{
    json_array_append(json_object_get(side, "runs"), summary);
    json_array_append_new(json_object_get(side, "folders"),
                          folder ? json_string_nocheck(folder) : json_null());
}

static json_t *run_of(const json_t *side, size_t index)
{
    return json_array_get(json_object_get(side, "runs"), index);
}

static const char *folder_of(const json_t *side, size_t index)
{
    return json_string_value(json_array_get(json_object_get(side, "folders"), index));
}

static gboolean is_sound(const json_t *summary)
{
    RunFigures figures = figures_read(summary);
    return figures.is_complete && !figures_have_failed(&figures);
}

static gboolean add_tagged(json_t *side, const char *store, const char *tag, GError **error)
{
    g_autoptr(StoreWalk) walk = store_walk_new(store);
    for (const char *folder; (folder = store_walk_next(walk));) {
        g_autoptr(json_t) summary = summary_load_tagged(folder, tag, NULL);
        if (is_sound(summary))
            side_add(side, summary, folder);
    }
    json_object_set_new(side, "name", json_text(tag));
    return run_of(side, 0) ||
           error_input(error, "no successful run tagged '%s' in %s (see 'joulery list')", tag,
                       store);
}

static gboolean add_exported(json_t *side, const char *path, GError **error)
{
    g_autoptr(json_t) summary = json_read(path, EXPORT_LIMIT_MIB, error);
    if (!summary)
        return FALSE;
    if (json_get_number(summary, "format") > RUN_FORMAT)
        return error_input(error, "%s is from a newer joulery; upgrade to read it", path);
    const json_t *runs = json_object_get(summary, "runs");
    for (size_t i = 0; i < MAX(json_array_size(runs), 1); i++) {
        json_t *run = json_array_size(runs) ? json_array_get(runs, i) : summary;
        RunFigures figures = figures_read(run);
        if (!energy_is_known(figures.total.job) || json_object_get(run, "node"))
            return error_input(error, "%s is not a summary from 'joulery run --export-json'", path);
        /* Written again, so that a file from an earlier release has all of today's figures. */
        figures_write(&figures, run);
        side_add(side, run, NULL);
    }
    return TRUE;
}

static gboolean add_named(json_t *side, const char *store, RunFinder find, const char *name,
                          GError **error)
{
    if (g_str_has_prefix(name, "tag:"))
        return add_tagged(side, store, name + strlen("tag:"), error);
    if (g_file_test(name, G_FILE_TEST_IS_REGULAR))
        return add_exported(side, name, error);

    if (strchr(name, ' ') && !g_file_test(name, G_FILE_TEST_EXISTS))
        return error_input(
            error, "'%s' is no run (to measure commands, use 'joulery compare --commands')", name);

    g_auto(GStrv) names = g_strsplit(name, ",", g_file_test(name, G_FILE_TEST_EXISTS) ? 1 : -1);
    for (char **one = names; *one; one++) {
        g_autofree char *folder = find(store, *one, error);
        g_autoptr(json_t) summary = folder ? summary_load(folder, error) : NULL;
        if (!summary)
            return FALSE;
        side_add(side, summary, folder);
    }
    return *names || error_input(error, "a run's name is empty (see 'joulery list')");
}

/* The id of the first of a run's repeats, or its own. */
static const char *group_of(const json_t *summary)
{
    return json_get_string(json_object_get(summary, "repeat"), "first",
                           json_get_string(summary, "id", ""));
}

static void add_repeats(json_t *side, const char *store)
{
    const json_t *named = run_of(side, 0);
    g_autoptr(GPtrArray) later = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(StoreWalk) walk = store_walk_new(store);
    for (const char *folder; (folder = store_walk_next(walk)) &&
                             strcmp(strrchr(folder, '/') + 1, group_of(named)) >= 0;)
        g_ptr_array_add(later, g_strdup(folder));

    double missing = json_get_number(json_object_get(named, "repeat"), "of");
    for (guint i = later->len, n_unrelated = 0;
         i-- > 0 && missing > 0 && n_unrelated++ < MOST_RUNS_BETWEEN_REPEATS;) {
        g_autoptr(json_t) summary = summary_load(later->pdata[i], NULL);
        if (strcmp(group_of(summary), group_of(named)) != 0)
            continue;
        n_unrelated = 0;
        missing--;
        if (is_sound(summary) &&
            !json_equal(json_object_get(summary, "id"), json_object_get(named, "id")))
            side_add(side, summary, later->pdata[i]);
    }
}

/* A run stands for its whole group of repeats, unless the user named two runs of that group. */
static gboolean stands_for_its_repeats(const json_t *sides, const json_t *side)
{
    size_t n_naming = 0;
    for (size_t i = 0; i < json_array_size(sides); i++)
        n_naming +=
            strcmp(group_of(run_of(json_array_get(sides, i), 0)), group_of(run_of(side, 0))) == 0;
    return n_naming == 1 && !run_of(side, 1) && folder_of(side, 0) &&
           json_object_get(run_of(side, 0), "repeat") && is_sound(run_of(side, 0));
}

json_t *sides_load(const char *store, RunFinder find, char *const *names, GError **error)
{
    g_autoptr(json_t) sides = json_array();
    for (; *names; names++) {
        json_t *side = side_new(NULL);
        json_array_append_new(sides, side);
        if (!add_named(side, store, find, *names, error))
            return NULL;
    }
    size_t i = 0;
    json_t *side = NULL;
    json_array_foreach (sides, i, side) {
        g_autofree char *command = summary_command_line(run_of(side, 0), NAME_WIDTH);
        if (!json_get_string(side, "name", NULL))
            json_object_set_new(side, "name", json_string(command));
        if (stands_for_its_repeats(sides, side))
            add_repeats(side, store);
    }
    return g_steal_pointer(&sides);
}

gboolean sides_add_cost(const json_t *sides, const Tariff *tariff, GError **error)
{
    for (size_t i = 0; i < json_array_size(sides); i++) {
        const json_t *side = json_array_get(sides, i);
        for (size_t j = 0; run_of(side, j); j++) {
            if (!cost_add(run_of(side, j), folder_of(side, j), tariff, error))
                return FALSE;
        }
    }
    return TRUE;
}
