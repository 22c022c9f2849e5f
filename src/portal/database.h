/* The portal's database, which every thread may use. Values and rows are as in database.h. */
#pragma once

#include "base/json.h"

/* The user whom the server's token stands for. */
#define RECORDS_OWNER 1

typedef struct PortalDatabase PortalDatabase;

PortalDatabase *portal_database_open(const char *folder, GError **error);
void portal_database_close(PortalDatabase *database);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PortalDatabase, portal_database_close)

json_t *portal_database_all(PortalDatabase *database, const char *sql, json_t *values,
                            GError **error);

/* The first row, or an empty object if there is none. */
json_t *portal_database_one(PortalDatabase *database, const char *sql, json_t *values,
                            GError **error);

/* For a long query, which reads through a connection of its own and so holds up no other. */
json_t *portal_database_survey(PortalDatabase *database, const char *sql, json_t *values,
                               GError **error);

gboolean portal_database_do(PortalDatabase *database, const char *sql, json_t *values,
                            GError **error);

/* Between these, no other thread reads or writes. Call both, whatever the first returns. */
gboolean portal_database_begin(PortalDatabase *database, GError **error);
gboolean portal_database_end(PortalDatabase *database, gboolean went_well, GError **error);

/* What is committed outlives the process. After this it also outlives a power cut. Requests that
 * come together share one wait for the drive, and hold up no reader meanwhile. */
gboolean portal_database_flush(PortalDatabase *database, GError **error);

/* Empties the log into the database. That holds everyone up, so it is for quiet moments, and is
 * otherwise put off until the log has 40 MB. */
void portal_database_tidy(PortalDatabase *database);

/* A row's integer column, or 0. */
json_int_t row_integer(const json_t *row, const char *column);

/* The time as rows have it, in Unix seconds. */
double portal_database_now_s(void);
