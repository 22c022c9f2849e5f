#include "cluster/accounting/queries.h"

#include <string.h>

#include "base/error.h"
#include "base/hostlist.h"
#include "plan/tags/overview.h"
#include "runs/store/store.h"
#include "runs/store/summary.h"

static json_t *ask(const Accounting *accounting, const char *sql, json_t *question, GError **error)
{
    g_autoptr(sqlite3) db = database_open_to_read(accounting->path, error);
    return db ? database_run(db, sql, json_incref(question), error) : NULL;
}

/* Another user's job gets the same answer as one that does not exist. */
static char *find_run(const Accounting *accounting, json_t *question, GError **error)
{
    const char *id = json_get_string(question, "job_id", "");
    g_autoptr(json_t) rows =
        ask(accounting,
            "SELECT run FROM jobs WHERE (job_id = :job_id OR array_id = :job_id) AND"
            "  coalesce(uid = :uid, :uid IS NULL) ORDER BY run IS NULL, start_s DESC LIMIT 1",
            question, error);
    const char *run = json_get_string(json_array_get(rows, 0), "run", NULL);
    g_autofree char *folder = run ? store_run_folder(accounting->store, run) : NULL;
    if (!rows)
        return NULL;
    if (json_array_size(rows) == 0)
        error_input(error, "no job %s%s has run on the cluster (see 'joulery acct')", id,
                    json_object_get(question, "uid") ? " of yours" : "");
    else if (!run)
        error_failed(error, "no node has sent a record of job %s yet (see 'joulery doctor')", id);
    else if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
        error_failed(error, "job %s has been pruned; 'joulery acct --job %s' has its summary", id,
                     id);
    else
        return g_steal_pointer(&folder);
    return NULL;
}

static json_t *load(const char *folder, const char *stem)
{
    g_autofree char *path = g_strdup_printf("%s/%s.json", folder, stem);
    return json_load_file(path, 0, NULL);
}

json_t *query_run(gpointer accounting, json_t *question, GError **error)
{
    g_autofree char *folder = find_run(accounting, question, error);
    if (!folder)
        return NULL;
    json_t *records = json_object(), *labels = load(folder, LABELS_STEM);
    g_auto(GStrv) stems = store_list_nodes(folder);
    for (char **stem = stems; *stem; stem++)
        json_object_set_new(records, *stem, load(folder, *stem));
    return json_pack("{ss so so}", "id", strrchr(folder, '/') + 1, "labels",
                     labels ? labels : json_object(), "records", records);
}

json_t *query_trace(gpointer accounting, json_t *question, GError **error)
{
    const char *stem = json_get_string(question, "stem", "");
    g_autofree char *folder = find_run(accounting, question, error), *trace = NULL;
    if (!folder)
        return NULL;
    g_autofree char *path = g_strdup_printf("%s/%s.csv", folder, stem);
    if (!strchr(stem, '/'))
        g_file_get_contents(path, &trace, NULL, NULL);
    return json_pack("{so*}", "trace", json_text(trace));
}

json_t *query_tags(gpointer accounting, json_t *question, GError **error)
{
    g_autoptr(json_t) rows =
        ask(accounting,
            "SELECT DISTINCT uid, tag FROM jobs WHERE coalesce(uid = :uid, :uid IS NULL) AND"
            "  tag = coalesce(:tag, tag) ORDER BY tag, uid",
            question, error);
    if (!rows)
        return NULL;
    json_t *tags = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        g_autofree char *name =
            accounting_tag((uid_t)json_get_number(row, "uid"), json_get_string(row, "tag", ""));
        g_autoptr(json_t) overviews = tag_overview(((Accounting *)accounting)->store, name);
        for (size_t j = 0; j < json_array_size(overviews); j++)
            json_object_set(json_array_get(overviews, j), "tag", json_object_get(row, "tag"));
        json_array_extend(tags, overviews);
    }
    return json_pack("{so}", "tags", tags);
}

json_t *query_history(gpointer accounting, json_t *question, GError **error)
{
    const char *list = json_get_string(question, "nodes", NULL);
    g_auto(GStrv) nodes = hostlist_expand(list ? list : "", error);
    if (!nodes)
        return NULL;
    g_autoptr(json_t) values = json_pack("{so*}", "nodes", list ? json_texts(nodes) : NULL);
    json_t *rows =
        ask(accounting,
            "SELECT time_s, node, action, who FROM (SELECT rowid AS n, * FROM history WHERE"
            "  :nodes IS NULL OR instr(:nodes, '\"' || node || '\"')"
            "  ORDER BY n DESC LIMIT 10000) ORDER BY n",
            values, error);
    return rows ? json_pack("{so}", "history", rows) : NULL;
}
