/* SQLite, with JSON for values in and out.
 *
 *     g_autoptr(json_t) rows = database_run(db, "SELECT run FROM jobs WHERE uid = ?",
 *                                           json_pack("[i]", uid), error);
 */
#pragma once

#include <sqlite3.h>

#include "base/json.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* Opens or creates a database for writing. `migrations` is a NULL-terminated list of SQL scripts,
 * of which the Nth upgrades the schema from version N - 1 to version N. */
sqlite3 *database_open(const char *path, const char *const *migrations, GError **error);

sqlite3 *database_open_to_read(const char *path, GError **error);

/* Takes ownership of `values`: an array for ? parameters, an object for :name parameters, or NULL.
 * A missing name is bound as NULL, and an object or an array as its JSON text. */
sqlite3_stmt *database_prepare(sqlite3 *db, const char *sql, json_t *values, GError **error);

/* The rows, as objects without their NULL columns. */
json_t *database_run(sqlite3 *db, const char *sql, json_t *values, GError **error);

/* The same with a statement that was prepared without values, and can be run again. */
json_t *database_rerun(sqlite3_stmt *statement, json_t *values, GError **error);

gboolean database_do(sqlite3 *db, const char *sql, json_t *values, GError **error);

/* Ends a transaction: commits it if `is_ok`, and otherwise rolls it back. */
gboolean database_end(sqlite3 *db, gboolean is_ok, GError **error);

/* Sets *error from SQLite's last error, and returns FALSE. */
gboolean database_fail(sqlite3 *db, GError **error);
