#include "runs/store/searches.h"

#include <string.h>

#include "base/error.h"

#define FOLDER "searches"
#define SUFFIX ".json"

char *searches_path(const char *store, const char *name)
{
    g_autofree char *folder = g_build_filename(store, FOLDER, NULL);
    g_mkdir_with_parents(folder, 0700);
    return g_build_filename(folder, name, NULL);
}

gboolean searches_save(const char *store, const json_t *search, GError **error)
{
    g_autofree char *name = g_strconcat(json_get_string(search, "id", ""), SUFFIX, NULL);
    g_autofree char *path = searches_path(store, name);
    return json_save(search, path, error);
}

static char *find(const char *store, const char *name, GError **error)
{
    g_autofree char *folder = g_build_filename(store, FOLDER, NULL), *latest = NULL;
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    gboolean wants_last = strcmp(name, "last") == 0;
    int n_found = 0;
    for (const char *file; files && (file = g_dir_read_name(files));) {
        if (!g_str_has_suffix(file, SUFFIX) || !(wants_last || g_str_has_prefix(file, name)))
            continue;
        n_found++;
        if (g_strcmp0(file, latest) > 0) {
            g_free(latest);
            latest = g_strdup(file);
        }
    }
    if (n_found == 1 || (n_found > 1 && wants_last))
        return g_build_filename(folder, latest, NULL);
    if (n_found == 0)
        error_input(error, "no search '%s' in %s ('joulery tune' makes one)", name, store);
    else
        error_input(error, "%d searches start with '%s'; give more of the id", n_found, name);
    return NULL;
}

json_t *searches_load(const char *store, const char *name, GError **error)
{
    g_autofree char *path = find(store, name, error);
    if (!path)
        return NULL;
    g_autoptr(json_t) search = json_load_file(path, 0, NULL);
    if (json_get_number(search, "format") > SEARCH_FORMAT)
        error_input(error, "%s is from a newer joulery; upgrade to read it", path);
    else if (!json_is_array(json_object_get(search, "trials")))
        error_input(error, "%s is damaged; 'joulery list' still has its runs", path);
    else
        return g_steal_pointer(&search);
    return NULL;
}

json_t *searches_sound_runs(const char *store, const char *name, GError **error)
{
    g_autoptr(json_t) search = searches_load(store, name, error);
    json_t *ids = search ? json_object() : NULL;
    size_t i = 0;
    const json_t *trial = NULL;
    json_array_foreach (json_object_get(search, "trials"), i, trial) {
        if (json_is_true(json_object_get(trial, "ok")))
            json_object_set(ids, json_get_string(trial, "run", ""), json_true());
    }
    return ids;
}
