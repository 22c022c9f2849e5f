#include "portal/database.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/database/database.h"
#include "base/error.h"

/* The owner's name has a space, which no other user's can. */
static const char *const MIGRATIONS[] = {
    "CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, full_name TEXT,"
    "  role TEXT NOT NULL, password TEXT, turn INTEGER NOT NULL DEFAULT 0);"
    "INSERT INTO users (id, name, role) VALUES (1, 'portal owner', 'lecturer');"
    "CREATE TABLE sessions (digest TEXT PRIMARY KEY, user INTEGER NOT NULL,"
    "  started_s REAL NOT NULL);"
    "CREATE TABLE programs (id INTEGER PRIMARY KEY AUTOINCREMENT, user INTEGER NOT NULL,"
    "  title TEXT NOT NULL, language TEXT NOT NULL, saved_s REAL NOT NULL,"
    "  program TEXT NOT NULL, UNIQUE (user, title));"
    "CREATE TABLE jobs (id INTEGER PRIMARY KEY AUTOINCREMENT, user INTEGER NOT NULL,"
    "  title TEXT NOT NULL, language TEXT NOT NULL, state TEXT NOT NULL, turn INTEGER NOT NULL,"
    "  expected_s REAL NOT NULL, submitted_s REAL NOT NULL, started_s REAL, finished_s REAL,"
    "  outcome TEXT, message TEXT, runs INTEGER, time_s REAL, job_energy_j REAL, basis TEXT);"
    "CREATE INDEX jobs_by_turn ON jobs (state, turn);"
    "CREATE INDEX jobs_by_user ON jobs (user, state, turn);"
    "CREATE INDEX jobs_measured ON jobs (user, title) WHERE runs > 0;"
    "CREATE TABLE sources (job INTEGER PRIMARY KEY, program TEXT NOT NULL)",
    NULL,
};

struct PortalDatabase {
    sqlite3 *db;
    int log;                /* the write-ahead log, which exists while the database is open */
    GHashTable *statements; /* by their SQL, since preparing one costs more than running it */
    GRecMutex lock;
    GMutex flushing;
    _Atomic guint64 n_asked; /* how many flushes have been asked for */
    guint64 n_flushed;
};

static void finalize(gpointer statement)
{
    sqlite3_finalize(statement);
}

PortalDatabase *portal_database_open(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "portal.sqlite", NULL);
    g_autofree char *log_path = g_strconcat(path, "-wal", NULL);
    g_autoptr(sqlite3) db = database_open(path, MIGRATIONS, error);
    if (!db || !database_do(db, "PRAGMA synchronous = NORMAL", NULL, error) ||
        !database_do(db, "PRAGMA wal_autocheckpoint = 10000", NULL, error) ||
        !database_do(db, "SELECT count(*) FROM users", NULL, error))
        return NULL;
    int log = open(log_path, O_RDONLY | O_CLOEXEC);
    if (log < 0) {
        error_system(error, "the portal's data must be on a local disk: cannot open %s", log_path);
        return NULL;
    }
    PortalDatabase *database = g_new(PortalDatabase, 1);
    *database = (PortalDatabase){
        .db = g_steal_pointer(&db),
        .log = log,
        .statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize)};
    g_rec_mutex_init(&database->lock);
    g_mutex_init(&database->flushing);
    return database;
}

void portal_database_close(PortalDatabase *database)
{
    g_hash_table_unref(database->statements);
    sqlite3_close(database->db);
    close(database->log);
    g_rec_mutex_clear(&database->lock);
    g_mutex_clear(&database->flushing);
    g_free(database);
}

json_t *portal_database_all(PortalDatabase *database, const char *sql, json_t *values,
                            GError **error)
{
    g_autoptr(json_t) owned = values;
    g_rec_mutex_lock(&database->lock);
    sqlite3_stmt *statement = g_hash_table_lookup(database->statements, sql);
    if (!statement && (statement = database_prepare(database->db, sql, NULL, error)))
        g_hash_table_insert(database->statements, g_strdup(sql), statement);
    json_t *rows = statement ? database_rerun(statement, json_incref(owned), error) : NULL;
    g_rec_mutex_unlock(&database->lock);
    return rows;
}

json_t *portal_database_one(PortalDatabase *database, const char *sql, json_t *values,
                            GError **error)
{
    g_autoptr(json_t) rows = portal_database_all(database, sql, values, error);
    if (!rows)
        return NULL;
    return json_array_size(rows) ? json_incref(json_array_get(rows, 0)) : json_object();
}

json_t *portal_database_long_query(PortalDatabase *database, const char *sql, json_t *values,
                                   GError **error)
{
    g_autoptr(json_t) owned = values;
    g_autoptr(sqlite3) db = database_open_to_read(sqlite3_db_filename(database->db, "main"), error);
    return db ? database_run(db, sql, json_incref(owned), error) : NULL;
}

gboolean portal_database_do(PortalDatabase *database, const char *sql, json_t *values,
                            GError **error)
{
    g_autoptr(json_t) rows = portal_database_all(database, sql, values, error);
    return rows != NULL;
}

gboolean portal_database_begin(PortalDatabase *database, GError **error)
{
    g_rec_mutex_lock(&database->lock);
    return portal_database_do(database, "BEGIN IMMEDIATE", NULL, error);
}

gboolean portal_database_end(PortalDatabase *database, gboolean is_ok, GError **error)
{
    gboolean is_committed = database_end(database->db, is_ok, error);
    g_rec_mutex_unlock(&database->lock);
    return is_committed;
}

gboolean portal_database_flush(PortalDatabase *database, GError **error)
{
    guint64 ticket = ++database->n_asked;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&database->flushing);
    if (database->n_flushed >= ticket)
        return TRUE;
    guint64 covered = database->n_asked;
    if (fdatasync(database->log) != 0)
        return error_system(error, "cannot write the database");
    database->n_flushed = covered;
    return TRUE;
}

void portal_database_checkpoint(PortalDatabase *database)
{
    portal_database_do(database, "PRAGMA wal_checkpoint", NULL, NULL);
}

json_int_t row_integer(const json_t *row, const char *column)
{
    return json_integer_value(json_object_get(row, column));
}

double portal_database_now_s(void)
{
    return (double)g_get_real_time() / G_USEC_PER_SEC;
}
