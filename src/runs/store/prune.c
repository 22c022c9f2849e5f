#include "runs/store/prune.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "runs/store/store.h"
#include "runs/store/summary.h"

/* An incomplete run that has not changed for this long was killed. */
#define ABANDONED_AFTER_S (24 * 3600)

static double measure(const char *folder, time_t *changed)
{
    double bytes = 0;
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    for (const char *name; files && (name = g_dir_read_name(files));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (lstat(path, &status) == 0) {
            bytes += 512.0 * (double)status.st_blocks;
            *changed = MAX(*changed, status.st_mtime);
        }
    }
    return bytes;
}

static gboolean is_live(const char *folder, time_t changed)
{
    g_autoptr(json_t) summary =
        time(NULL) - changed < ABANDONED_AFTER_S ? summary_load(folder, NULL) : NULL;
    return summary && !figures_read(summary).is_complete;
}

PrunePlan prune_plan(const char *store, double before_unix_s, double most_bytes)
{
    PrunePlan plan = {.pruned = g_array_new(FALSE, FALSE, sizeof(PrunedRun))};
    g_autofree char *oldest = store_id_for((gint64)(MAX(before_unix_s, 0) * 1e6));
    g_autoptr(StoreWalk) walk = store_walk_new(store);
    gboolean is_full = FALSE;
    for (const char *folder; (folder = store_walk_next(walk));) {
        const char *id = strrchr(folder, '/') + 1;
        /* Only folders that are named like a run are ever deleted. */
        if (strlen(id) != strlen(oldest) || !g_ascii_isdigit(*id) ||
            g_file_test(folder, G_FILE_TEST_IS_SYMLINK))
            continue;
        time_t changed = 0;
        double bytes = measure(folder, &changed);
        is_full |= plan.kept_bytes + bytes > most_bytes;
        if ((is_full || strcmp(id, oldest) < 0) && !is_live(folder, changed)) {
            g_array_append_vals(plan.pruned, &(PrunedRun){g_strdup(folder), bytes}, 1);
            plan.pruned_bytes += bytes;
        } else {
            plan.kept_bytes += bytes;
            plan.n_kept++;
        }
    }
    return plan;
}

void prune_plan_clear(PrunePlan *plan)
{
    for (guint i = 0; i < plan->pruned->len; i++)
        g_free(g_array_index(plan->pruned, PrunedRun, i).folder);
    g_array_unref(plan->pruned);
}

static void remove_dead_links(const char *store, const char *kind)
{
    g_autofree char *folder = g_build_filename(store, kind, NULL);
    g_autoptr(GDir) links = g_dir_open(folder, 0, NULL);
    for (const char *name; links && (name = g_dir_read_name(links));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!g_file_test(path, G_FILE_TEST_EXISTS))
            unlink(path);
    }
}

gboolean prune_apply(const char *store, const PrunePlan *plan, GError **error)
{
    for (guint i = plan->pruned->len; i-- > 0;) {
        if (!store_remove_run(g_array_index(plan->pruned, PrunedRun, i).folder, error))
            return FALSE;
    }
    remove_dead_links(store, "jobs");
    remove_dead_links(store, "launches");
    g_autofree char *tags = g_build_filename(store, "tags", NULL);
    g_autoptr(GDir) names = g_dir_open(tags, 0, NULL);
    for (const char *name; names && (name = g_dir_read_name(names));) {
        g_autofree char *folder = g_build_filename(tags, name, NULL);
        remove_dead_links(tags, name);
        rmdir(folder);
    }
    return TRUE;
}
