/* The text of an export. Private to export.c and export_activity.c. */
#pragma once

#include "report/export.h"

typedef struct Rows Rows;

/* A JSON export's text up to its first row. */
char *rows_json_head(const StoredRun *run);

/* These write what comes before the first row, and after the last. */
Rows *rows_open(const StoredRun *run, const ExportOptions *options);
void rows_close(Rows *rows);

gboolean rows_begin_bundle(Rows *rows, const Bundle *bundle, GError **error);

/* A row for each strand of the bundle, with the energy that it used in a stretch of time. */
void rows_add(Rows *rows, int64_t from_us, int64_t to_us, const double *energy_uj);

/* For Perfetto: a value that is not power. NAN is passed over. */
void rows_add_counter(Rows *rows, const char *name, int64_t time_us, double value);

gboolean rows_end_bundle(Rows *rows, GError **error);
