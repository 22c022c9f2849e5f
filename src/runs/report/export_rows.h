/* The text of an export. Private to export.c and export_activity.c. */
#pragma once

#include "runs/report/export.h"

typedef struct ExportRows ExportRows;

/* A JSON export's text up to its first row. */
char *export_rows_json_head(const StoredRun *run);

/* These write what comes before the first row, and after the last. */
ExportRows *export_rows_open(const StoredRun *run, const ExportOptions *options);
void export_rows_close(ExportRows *rows);

gboolean export_rows_begin_group(ExportRows *rows, const SeriesGroup *group, GError **error);

/* A row for each series of the group, with the energy that it used in an interval. */
void export_rows_add(ExportRows *rows, int64_t from_us, int64_t to_us, const double *energy_uj);

/* For Perfetto: a value that is not power. NAN is passed over. */
void export_rows_add_counter(ExportRows *rows, const char *name, int64_t time_us, double value);

gboolean export_rows_end_group(ExportRows *rows, GError **error);
