#include "base/database/database.h"

#include <stdlib.h>

#include "base/error.h"

#define BUSY_TIMEOUT_MS 10000

gboolean database_fail(sqlite3 *db, GError **error)
{
    const char *path = sqlite3_db_filename(db, "main");
    return error_failed(error, "%s: %s", path ? path : "the database", sqlite3_errmsg(db));
}

static sqlite3 *open_with(const char *path, int flags, GError **error)
{
    g_autoptr(sqlite3) db = NULL;
    if (sqlite3_open_v2(path, &db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        error_failed(error, "cannot open %s: %s", path, sqlite3_errmsg(db));
        return NULL;
    }
    sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS);
    return g_steal_pointer(&db);
}

sqlite3 *database_open_to_read(const char *path, GError **error)
{
    return open_with(path, SQLITE_OPEN_READONLY, error);
}

static gboolean execute(sqlite3 *db, const char *script, GError **error)
{
    return sqlite3_exec(db, script, NULL, NULL, NULL) == SQLITE_OK || database_fail(db, error);
}

sqlite3 *database_open(const char *path, const char *const *migrations, GError **error)
{
    g_autoptr(sqlite3) db = open_with(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error);
    g_autoptr(json_t) rows = db ? database_run(db, "PRAGMA user_version", NULL, error) : NULL;
    if (!rows)
        return NULL;
    guint version = (guint)json_get_number(json_array_get(rows, 0), "user_version");
    if (version > g_strv_length((GStrv)migrations)) {
        error_failed(error, "%s is from a newer joulery; upgrade to read it", path);
        return NULL;
    }
    if (!execute(db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL", error))
        return NULL;
    for (; migrations[version]; version++) {
        g_autofree char *script = g_strdup_printf("BEGIN; %s; PRAGMA user_version = %u; COMMIT",
                                                  migrations[version], version + 1);
        if (!execute(db, script, error))
            return NULL;
    }
    return g_steal_pointer(&db);
}

static void bind_value(sqlite3_stmt *statement, int index, const json_t *value)
{
    if (json_is_integer(value))
        sqlite3_bind_int64(statement, index, json_integer_value(value));
    else if (json_is_boolean(value))
        sqlite3_bind_int(statement, index, json_is_true(value));
    else if (json_is_real(value))
        sqlite3_bind_double(statement, index, json_real_value(value));
    else if (json_is_string(value))
        sqlite3_bind_text(statement, index, g_strdup(json_string_value(value)), -1, g_free);
    else if (json_is_object(value) || json_is_array(value))
        sqlite3_bind_text(statement, index, json_dumps(value, JSON_COMPACT), -1, free);
}

static void bind_values(sqlite3_stmt *statement, const json_t *values)
{
    for (int i = 1; values && i <= sqlite3_bind_parameter_count(statement); i++) {
        bind_value(statement, i,
                   json_is_array(values)
                       ? json_array_get(values, (size_t)i - 1)
                       : json_object_get(values, sqlite3_bind_parameter_name(statement, i) + 1));
    }
}

sqlite3_stmt *database_prepare(sqlite3 *db, const char *sql, json_t *values, GError **error)
{
    g_autoptr(json_t) owned = values;
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK) {
        database_fail(db, error);
        return NULL;
    }
    bind_values(statement, owned);
    return statement;
}

static json_t *read_column(sqlite3_stmt *statement, int column)
{
    switch (sqlite3_column_type(statement, column)) {
    case SQLITE_INTEGER:
        return json_integer(sqlite3_column_int64(statement, column));
    case SQLITE_FLOAT:
        return json_real(sqlite3_column_double(statement, column));
    default:
        return json_text((const char *)sqlite3_column_text(statement, column));
    }
}

static json_t *read_rows(sqlite3_stmt *statement, GError **error)
{
    g_autoptr(json_t) rows = json_array();
    int result = 0;
    while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
        json_t *row = json_object();
        for (int i = 0; i < sqlite3_column_count(statement); i++)
            json_object_set_new(row, sqlite3_column_name(statement, i), read_column(statement, i));
        json_array_append_new(rows, row);
    }
    return result == SQLITE_DONE || database_fail(sqlite3_db_handle(statement), error)
               ? g_steal_pointer(&rows)
               : NULL;
}

json_t *database_run(sqlite3 *db, const char *sql, json_t *values, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = database_prepare(db, sql, values, error);
    return statement ? read_rows(statement, error) : NULL;
}

json_t *database_rerun(sqlite3_stmt *statement, json_t *values, GError **error)
{
    g_autoptr(json_t) owned = values;
    bind_values(statement, owned);
    json_t *rows = read_rows(statement, error);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return rows;
}

gboolean database_do(sqlite3 *db, const char *sql, json_t *values, GError **error)
{
    g_autoptr(json_t) rows = database_run(db, sql, values, error);
    return rows != NULL;
}

gboolean database_end(sqlite3 *db, gboolean is_ok, GError **error)
{
    if (is_ok && execute(db, "COMMIT", error))
        return TRUE;
    execute(db, "ROLLBACK", NULL);
    return FALSE;
}
