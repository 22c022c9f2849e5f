#include "runs/store/store.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"

#define ID_STEPS_PER_S 0x10000
#define DATE_DIGITS 8

/* MPI libraries use their ids again, so an old link is another launch's. */
#define LAUNCH_LIFE_S (24 * 3600)

struct StoreWalk {
    char *runs;
    GPtrArray *days, *ids; /* those still to come, the newest last */
    char *day, *folder;
};

char *store_locate(const char *option)
{
    const char *path = option ? option : g_getenv("JOULERY_STORE");
    if (!path || !*path)
        return g_build_filename(g_get_user_data_dir(), "joulery", NULL);
    g_autofree char *here = g_get_current_dir();
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(here, path, NULL);
}

char *store_id_for(gint64 unix_us)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(unix_us / G_USEC_PER_SEC);
    return g_strdup_printf("%04d%02d%02d-%02d%02d%02d-%04x", g_date_time_get_year(time),
                           g_date_time_get_month(time), g_date_time_get_day_of_month(time),
                           g_date_time_get_hour(time), g_date_time_get_minute(time),
                           g_date_time_get_second(time),
                           (int)(unix_us % G_USEC_PER_SEC * ID_STEPS_PER_S / G_USEC_PER_SEC));
}

char *store_run_folder(const char *base, const char *id)
{
    return g_strdup_printf("%s/runs/%.4s-%.2s-%.2s/%s", base, id, id + 4, id + 6, id);
}

static gboolean make_parent(const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    return g_mkdir_with_parents(parent, 0700) == 0;
}

char *store_create_run(const char *store, gint64 unix_us, GError **error)
{
    for (;; unix_us += G_USEC_PER_SEC / ID_STEPS_PER_S + 1) {
        g_autofree char *id = store_id_for(unix_us);
        g_autofree char *folder = store_run_folder(store, id);
        if (mkdir(folder, 0700) == 0 ||
            (errno == ENOENT && make_parent(folder) && mkdir(folder, 0700) == 0))
            return g_steal_pointer(&folder);
        if (errno != EEXIST) {
            error_system(error, "cannot write to the store %s", store);
            return NULL;
        }
    }
}

/* `up` leads from the link's folder to the store. */
static gboolean link_to_run(const char *link, const char *up, const char *folder)
{
    g_autofree char *target = store_run_folder(up, strrchr(folder, '/') + 1);
    return make_parent(link) && symlink(target, link) == 0;
}

static char *follow(const char *store, const char *link)
{
    g_autofree char *target = g_file_read_link(link, NULL);
    const char *id = target ? strrchr(target, '/') : NULL;
    g_autofree char *folder =
        id && strlen(id) > DATE_DIGITS ? store_run_folder(store, id + 1) : NULL;
    return folder && g_file_test(folder, G_FILE_TEST_IS_DIR) ? g_steal_pointer(&folder) : NULL;
}

char *store_join_run(const char *store, const char *launch, int attempt, gint64 unix_us,
                     GError **error)
{
    g_autofree char *link = g_strdup_printf("%s/launches/%s.%d", store, launch, attempt);
    g_autofree char *folder = follow(store, link);
    struct stat status;
    if (lstat(link, &status) == 0) {
        if (!folder)
            folder = follow(store, link);
        if (folder && time(NULL) - status.st_mtime < LAUNCH_LIFE_S)
            return g_steal_pointer(&folder);
        /* Removing a stale link would race with other nodes, so every node moves on to the next
         * name instead. */
        g_autofree char *next = g_strconcat(launch, "+", NULL);
        return store_join_run(store, next, attempt, unix_us, error);
    }

    if (!(folder = store_create_run(store, unix_us, error)))
        return NULL;
    char *winner = link_to_run(link, "..", folder) ? NULL : follow(store, link);
    if (!winner)
        return g_steal_pointer(&folder);
    rmdir(folder);
    return winner;
}

void store_link_job(const char *store, const char *job_id, const char *folder)
{
    g_autofree char *link = g_build_filename(store, "jobs", job_id, NULL);
    g_autofree char *draft = g_strdup_printf("%s.%08x", link, g_random_int());
    if (link_to_run(draft, "..", folder) && rename(draft, link) != 0)
        unlink(draft);
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static int compare_nodes(gconstpointer a, gconstpointer b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *list_folder(const char *path, GCompareFunc order)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, order);
    return names;
}

static char *tag_folder(const char *store, const char *tag)
{
    g_autofree char *escaped = g_uri_escape_string(tag, NULL, TRUE);
    gboolean is_hidden = escaped[0] == '.';
    return g_strconcat(store, "/tags/", is_hidden ? "%2E" : "", escaped + is_hidden, NULL);
}

void store_link_tag(const char *store, const char *tag, const char *folder)
{
    g_autofree char *parent = tag_folder(store, tag);
    g_autofree char *link = g_strconcat(parent, strrchr(folder, '/'), NULL);
    link_to_run(link, "../..", folder);
}

GStrv store_tagged_runs(const char *store, const char *tag, guint most)
{
    g_autofree char *parent = tag_folder(store, tag);
    g_autoptr(GPtrArray) ids = list_folder(parent, compare_names);
    GStrv folders = g_new0(char *, MIN(ids->len, most) + 1);
    for (guint i = ids->len - MIN(ids->len, most), n = 0; i < ids->len; i++)
        folders[n++] = g_build_filename(parent, ids->pdata[i], NULL);
    return folders;
}

GStrv store_list_tags(const char *store)
{
    g_autofree char *parent = g_build_filename(store, "tags", NULL);
    g_autoptr(GPtrArray) names = list_folder(parent, compare_names);
    GStrv tags = g_new0(char *, names->len + 1);
    for (guint i = 0, n = 0; i < names->len; i++)
        n += (tags[n] = g_uri_unescape_string(names->pdata[i], NULL)) != NULL;
    return tags;
}

GStrv store_list_nodes(const char *folder)
{
    g_autoptr(GPtrArray) names = list_folder(folder, compare_nodes);
    GStrv nodes = g_new0(char *, names->len + 1);
    for (guint i = 0, n = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        const char *dot = strchr(name, '.');
        if (dot && strcmp(dot, ".json") == 0 && strcmp(name, "summary.json") != 0)
            nodes[n++] = g_strndup(name, (size_t)(dot - name));
    }
    return nodes;
}

static gboolean holds_run(const char *folder)
{
    g_auto(GStrv) nodes = store_list_nodes(folder);
    return nodes[0] != NULL;
}

StoreWalk *store_walk_new(const char *store)
{
    StoreWalk *walk = g_new0(StoreWalk, 1);
    walk->runs = g_build_filename(store, "runs", NULL);
    walk->days = list_folder(walk->runs, compare_names);
    walk->ids = g_ptr_array_new();
    return walk;
}

void store_walk_free(StoreWalk *walk)
{
    g_ptr_array_unref(walk->days);
    g_ptr_array_unref(walk->ids);
    g_free(walk->runs);
    g_free(walk->day);
    g_free(walk->folder);
    g_free(walk);
}

static void take_last(GPtrArray *names, const char *parent, char **path)
{
    g_free(*path);
    *path = g_build_filename(parent, names->pdata[names->len - 1], NULL);
    g_ptr_array_remove_index(names, names->len - 1);
}

const char *store_walk_next(StoreWalk *walk)
{
    while (walk->ids->len > 0 || walk->days->len > 0) {
        if (walk->ids->len == 0) {
            take_last(walk->days, walk->runs, &walk->day);
            g_ptr_array_unref(walk->ids);
            walk->ids = list_folder(walk->day, compare_names);
            continue;
        }
        take_last(walk->ids, walk->day, &walk->folder);
        if (holds_run(walk->folder))
            return walk->folder;
    }
    return NULL;
}

static char *find_by_prefix(const char *store, const char *prefix, GError **error)
{
    g_autoptr(StoreWalk) walk = store_walk_new(store);
    if (strlen(prefix) >= DATE_DIGITS) {
        g_ptr_array_set_size(walk->days, 0);
        g_ptr_array_add(walk->days,
                        g_strdup_printf("%.4s-%.2s-%.2s", prefix, prefix + 4, prefix + 6));
    }

    g_autofree char *found = NULL;
    while (*prefix && walk->days->len > 0) {
        take_last(walk->days, walk->runs, &walk->day);
        g_autoptr(GPtrArray) ids = list_folder(walk->day, compare_names);
        for (guint i = 0; i < ids->len; i++) {
            if (!g_str_has_prefix(ids->pdata[i], prefix))
                continue;
            if (found) {
                error_input(error, "'%s' could be %s or %s; give more of the id", prefix,
                            strrchr(found, '/') + 1, (char *)ids->pdata[i]);
                return NULL;
            }
            found = g_build_filename(walk->day, ids->pdata[i], NULL);
        }
    }
    if (!found)
        error_input(error, "no run '%s' in %s (see 'joulery list')", prefix, store);
    return g_steal_pointer(&found);
}

gboolean store_is_job_id(const char *name)
{
    return g_ascii_isdigit(*name) && name[strspn(name, G_CSET_DIGITS "_")] == '\0' &&
           !holds_run(name);
}

char *store_find_job(const char *store, const char *job_id)
{
    g_autofree char *link = g_build_filename(store, "jobs", job_id, NULL);
    return follow(store, link);
}

char *store_find_run(const char *store, const char *name, GError **error)
{
    if (strcmp(name, "last") == 0) {
        g_autoptr(StoreWalk) walk = store_walk_new(store);
        char *folder = g_strdup(store_walk_next(walk));
        if (!folder)
            error_input(error, "no runs in %s yet (make one with 'joulery run')", store);
        return folder;
    }
    if (holds_run(name))
        return g_strdup(name);
    if (g_str_has_prefix(name, "tag:")) {
        error_input(error, "%s stands for several runs; choose one from 'joulery list --tag %s'",
                    name, name + strlen("tag:"));
        return NULL;
    }

    /* Digits alone are a job id. Of those, only a whole date may also be a prefix of a run's id. */
    if (store_is_job_id(name)) {
        char *folder = store_find_job(store, name);
        if (folder)
            return folder;
        if (strlen(name) != DATE_DIGITS) {
            error_input(error, "no run of job %s in %s (see 'joulery list')", name, store);
            return NULL;
        }
    }
    return find_by_prefix(store, name, error);
}

gboolean store_remove_run(const char *folder, GError **error)
{
    g_autoptr(GPtrArray) names = list_folder(folder, compare_names);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        if (remove(path) != 0)
            return error_system(error, "cannot delete %s", path);
    }
    if (rmdir(folder) != 0)
        return error_system(error, "cannot delete %s", folder);
    /* The folder of its day is removed too, if that is now empty. */
    g_autofree char *day = g_path_get_dirname(folder);
    rmdir(day);
    return TRUE;
}
