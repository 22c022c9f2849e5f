/* The portal's database, which any thread may use. For values and rows, see
 * base/database/database.h. */
#pragma once

#include "base/json.h"

/* The id of the portal's owner, who logs in with the server's token. */
#define PORTAL_OWNER_ID 1

typedef struct PortalDatabase PortalDatabase;

PortalDatabase *portal_database_open(const char *folder, GError **error);
void portal_database_close(PortalDatabase *database);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PortalDatabase, portal_database_close)

json_t *portal_database_all(PortalDatabase *database, const char *sql, json_t *values,
                            GError **error);

/* The first row, or an empty object if there is none. */
json_t *portal_database_one(PortalDatabase *database, const char *sql, json_t *values,
                            GError **error);

/* Like portal_database_all, but on its own connection, so that a long query blocks no other. */
json_t *portal_database_long_query(PortalDatabase *database, const char *sql, json_t *values,
                                   GError **error);

gboolean portal_database_do(PortalDatabase *database, const char *sql, json_t *values,
                            GError **error);

/* A transaction, during which no other thread reads or writes. Call portal_database_end even if
 * portal_database_begin fails. */
gboolean portal_database_begin(PortalDatabase *database, GError **error);
gboolean portal_database_end(PortalDatabase *database, gboolean is_ok, GError **error);

/* Syncs committed transactions to the disk, so that they survive a power cut as well as a crash.
 * Concurrent calls share one fdatasync, and do not block readers. */
gboolean portal_database_flush(PortalDatabase *database, GError **error);

/* Checkpoints the write-ahead log. That blocks every query, so call it when the server is idle.
 * Otherwise SQLite does it when the log reaches 40 MB. */
void portal_database_checkpoint(PortalDatabase *database);

/* A row's integer column, or 0. */
json_int_t row_integer(const json_t *row, const char *column);

/* The present time as rows store it, in Unix seconds. */
double portal_database_now_s(void);
