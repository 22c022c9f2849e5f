/* The portal's database, which every thread may use. Values and rows are as in database.h. */
#pragma once

#include "base/json.h"

/* The user whom the server's token stands for. */
#define RECORDS_OWNER 1

typedef struct Records Records;

Records *records_open(const char *folder, GError **error);
void records_close(Records *records);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Records, records_close)

json_t *records_all(Records *records, const char *sql, json_t *values, GError **error);

/* The first row, or an empty object if there is none. */
json_t *records_one(Records *records, const char *sql, json_t *values, GError **error);

/* For a long query, which reads through a connection of its own and so holds up no other. */
json_t *records_survey(Records *records, const char *sql, json_t *values, GError **error);

gboolean records_do(Records *records, const char *sql, json_t *values, GError **error);

/* Between these, no other thread reads or writes. Call both, whatever the first returns. */
gboolean records_begin(Records *records, GError **error);
gboolean records_end(Records *records, gboolean went_well, GError **error);

/* What is committed outlives the process. After this it also outlives a power cut. Requests that
 * come together share one wait for the drive, and hold up no reader meanwhile. */
gboolean records_flush(Records *records, GError **error);

/* Empties the log into the database. That holds everyone up, so it is for quiet moments, and is
 * otherwise put off until the log has 40 MB. */
void records_tidy(Records *records);

/* A row's integer column, or 0. */
json_int_t row_integer(const json_t *row, const char *column);

/* The time as rows have it, in Unix seconds. */
double records_now_s(void);
