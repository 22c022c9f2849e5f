#include "cluster/accounting/accounting.h"

/* The cluster's totals are kept for stretches of this length. */
#define BUCKET_S 300

static const char *const MIGRATIONS[] = {
    "CREATE TABLE jobs (key INTEGER PRIMARY KEY, job_id TEXT NOT NULL, array_id TEXT, attempt INT,"
    "  uid INT, account TEXT, tag TEXT, start_s REAL, end_s REAL, run TEXT, is_settled INT,"
    "  nodes INT, energy_j REAL, estimated_j REAL, saved_j REAL, covers TEXT, is_whole INT);"
    "CREATE INDEX jobs_by_id ON jobs (job_id);"
    "CREATE INDEX jobs_by_array ON jobs (array_id) WHERE array_id IS NOT NULL;"
    "CREATE INDEX jobs_by_user ON jobs (uid, end_s);"
    "CREATE INDEX jobs_by_end ON jobs (end_s);"
    "CREATE INDEX jobs_unsettled ON jobs (key) WHERE NOT is_settled;"
    "CREATE TABLE documents (key INTEGER PRIMARY KEY, labels TEXT, summary TEXT);"
    "CREATE TABLE parts (job INT, node TEXT, record TEXT, start_s REAL, end_s REAL, energy_j REAL,"
    "  PRIMARY KEY (job, node, record)) WITHOUT ROWID;"
    "CREATE TABLE totals (bucket INTEGER PRIMARY KEY, from_s REAL, to_s REAL, metered_j REAL,"
    "  idle_j REAL, asleep_j REAL, gap_j REAL, gap_s REAL);"
    "CREATE TABLE meters (only INTEGER PRIMARY KEY, nodes TEXT);"
    "CREATE TABLE history (time_s REAL, node TEXT, action TEXT, who TEXT);"
    "CREATE INDEX history_by_node ON history (node, time_s)",
    NULL,
};

Accounting *accounting_open(const char *path, const char *store, GError **error)
{
    sqlite3 *db = database_open(path, MIGRATIONS, error);
    if (!db)
        return NULL;
    Accounting *accounting = g_new(Accounting, 1);
    *accounting = (Accounting){g_strdup(path), g_strdup(store), db};
    return accounting;
}

void accounting_close(Accounting *accounting)
{
    sqlite3_close(accounting->db);
    g_free(accounting->path);
    g_free(accounting->store);
    g_free(accounting);
}

/* A tag's name can be as long as a file's may be, so its owner is added to a digest of it. */
char *accounting_tag(uid_t uid, const char *tag)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, tag, -1);
    return g_strdup_printf("%u-%.32s", uid, digest);
}

json_t *accounting_add_totals(gpointer data, json_t *totals, GError **error)
{
    sqlite3 *db = ((Accounting *)data)->db;
    json_object_set_new(totals, "bucket",
                        json_integer((json_int_t)(json_get_number(totals, "to_s") / BUCKET_S)));
    gboolean is_added =
        database_do(db, "BEGIN", NULL, error) &&
        database_do(
            db,
            "INSERT INTO totals VALUES (:bucket, :from_s, :to_s, :metered_j, :idle_j,"
            "  :asleep_j, :gap_j, :gap_s) ON CONFLICT (bucket) DO UPDATE SET to_s = :to_s,"
            "  metered_j = metered_j + :metered_j, idle_j = idle_j + :idle_j,"
            "  asleep_j = asleep_j + :asleep_j, gap_j = gap_j + :gap_j, gap_s = gap_s + :gap_s",
            json_incref(totals), error) &&
        database_do(db, "REPLACE INTO meters VALUES (1, :nodes)", json_incref(totals), error);
    return database_end(db, is_added, error) ? json_object() : NULL;
}

json_t *accounting_meters(Accounting *accounting, GError **error)
{
    g_autoptr(json_t) rows = database_run(accounting->db, "SELECT nodes FROM meters", NULL, error);
    return rows ? json_loads(json_get_string(json_array_get(rows, 0), "nodes", "{}"), 0, NULL)
                : NULL;
}

json_t *accounting_note(gpointer data, json_t *event, GError **error)
{
    sqlite3 *db = ((Accounting *)data)->db;
    const json_t *nodes = json_object_get(event, "nodes");
    gboolean is_noted = database_do(db, "BEGIN", NULL, error);
    for (size_t i = 0; is_noted && i < json_array_size(nodes); i++) {
        json_object_set(event, "node", json_array_get(nodes, i));
        is_noted = database_do(db, "INSERT INTO history VALUES (:time_s, :node, :action, :who)",
                               json_incref(event), error);
    }
    return database_end(db, is_noted, error) ? json_object() : NULL;
}
