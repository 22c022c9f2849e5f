#include "portal/records.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "database/database.h"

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

struct Records {
    sqlite3 *db;
    int log; /* the write-ahead log, which SQLite keeps for as long as we have it open */
    GHashTable *statements; /* by their text; preparing one costs more than running it */
    GRecMutex lock;
    GMutex flushing;
    _Atomic guint64 n_asked; /* how many flushes have been asked for */
    guint64 n_flushed;
};

static void finalize(gpointer statement)
{
    sqlite3_finalize(statement);
}

Records *records_open(const char *folder, GError **error)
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
    Records *records = g_new(Records, 1);
    *records = (Records){g_steal_pointer(&db), log,
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize)};
    g_rec_mutex_init(&records->lock);
    g_mutex_init(&records->flushing);
    return records;
}

void records_close(Records *records)
{
    g_hash_table_unref(records->statements);
    sqlite3_close(records->db);
    close(records->log);
    g_rec_mutex_clear(&records->lock);
    g_mutex_clear(&records->flushing);
    g_free(records);
}

json_t *records_all(Records *records, const char *sql, json_t *values, GError **error)
{
    g_autoptr(json_t) owned = values;
    g_rec_mutex_lock(&records->lock);
    sqlite3_stmt *statement = g_hash_table_lookup(records->statements, sql);
    if (!statement && (statement = database_prepare(records->db, sql, NULL, error)))
        g_hash_table_insert(records->statements, g_strdup(sql), statement);
    json_t *rows = statement ? database_rerun(statement, json_incref(owned), error) : NULL;
    g_rec_mutex_unlock(&records->lock);
    return rows;
}

json_t *records_one(Records *records, const char *sql, json_t *values, GError **error)
{
    g_autoptr(json_t) rows = records_all(records, sql, values, error);
    if (!rows)
        return NULL;
    return json_array_size(rows) ? json_incref(json_array_get(rows, 0)) : json_object();
}

json_t *records_survey(Records *records, const char *sql, json_t *values, GError **error)
{
    g_autoptr(json_t) owned = values;
    g_autoptr(sqlite3) db = database_open_to_read(sqlite3_db_filename(records->db, "main"), error);
    return db ? database_run(db, sql, json_incref(owned), error) : NULL;
}

gboolean records_do(Records *records, const char *sql, json_t *values, GError **error)
{
    g_autoptr(json_t) rows = records_all(records, sql, values, error);
    return rows != NULL;
}

gboolean records_begin(Records *records, GError **error)
{
    g_rec_mutex_lock(&records->lock);
    return records_do(records, "BEGIN IMMEDIATE", NULL, error);
}

gboolean records_end(Records *records, gboolean went_well, GError **error)
{
    gboolean is_committed = database_end(records->db, went_well, error);
    g_rec_mutex_unlock(&records->lock);
    return is_committed;
}

gboolean records_flush(Records *records, GError **error)
{
    guint64 ticket = ++records->n_asked;
    g_autoptr(GMutexLocker) turn G_GNUC_UNUSED = g_mutex_locker_new(&records->flushing);
    if (records->n_flushed >= ticket)
        return TRUE;
    guint64 covered = records->n_asked;
    if (fdatasync(records->log) != 0)
        return error_system(error, "cannot write the database");
    records->n_flushed = covered;
    return TRUE;
}

void records_tidy(Records *records)
{
    records_do(records, "PRAGMA wal_checkpoint", NULL, NULL);
}

json_int_t row_integer(const json_t *row, const char *column)
{
    return json_integer_value(json_object_get(row, column));
}

double records_now_s(void)
{
    return (double)g_get_real_time() / G_USEC_PER_SEC;
}
