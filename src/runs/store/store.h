/* The folder that holds a user's runs. docs/formats.md describes it.
 *
 *     runs/DATE/ID/          a run
 *     launches/KEY.N         a link by which the ranks of one launch agree on their run
 *     tags/NAME/ID           links to the runs that carry a tag
 *     jobs/JOB_ID            a link to a scheduler job's latest run
 */
#pragma once

#include <glib.h>

/* The option if there is one, else $JOULERY_STORE, else $XDG_DATA_HOME/joulery. Absolute. */
char *store_locate(const char *option);

/* The id of a run that starts at a Unix time. Ids sort by time. */
char *store_id_for(gint64 unix_us);

/* The path of a run. `base` is the store, or a relative path to it. */
char *store_run_folder(const char *base, const char *id);

/* Makes a private folder for a new run, and returns its path, which ends in its id. */
char *store_create_run(const char *store, gint64 unix_us, GError **error);

/* The same for one of many nodes: all that give the same `launch` and `attempt` get one folder. */
char *store_join_run(const char *store, const char *launch, int attempt, gint64 unix_us,
                     GError **error);

void store_link_job(const char *store, const char *job_id, const char *folder);

void store_link_tag(const char *store, const char *tag, const char *folder);

/* The folders of a tag's latest runs, from the oldest, and the names of all tags. */
GStrv store_tagged_runs(const char *store, const char *tag, guint most);
GStrv store_list_tags(const char *store);

/* The folder of a run, from its id, a unique prefix of that, "last", its path or a job id. */
char *store_find_run(const char *store, const char *name, GError **error);

/* A function like store_find_run, which may look further than the store. */
typedef char *(*RunFinder)(const char *store, const char *name, GError **error);

/* Whether store_find_run takes a name for a scheduler's job id. */
gboolean store_is_job_id(const char *name);

/* The folder of a job's latest run, or NULL. */
char *store_find_job(const char *store, const char *job_id);

/* Goes through the runs from the newest, and looks at no more days than it must. */
typedef struct StoreWalk StoreWalk;

StoreWalk *store_walk_new(const char *store);
void store_walk_free(StoreWalk *walk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoreWalk, store_walk_free)

/* The next run's folder, which lasts until the next call, or NULL. */
const char *store_walk_next(StoreWalk *walk);

/* The stems of the NODE.json files in a run's folder, in numerical order. */
GStrv store_list_nodes(const char *folder);

/* Deletes a run's folder with its files. */
gboolean store_remove_run(const char *folder, GError **error);
