/* The text of an export. Private to export.c. */
#pragma once

#include "report/export.h"

typedef struct Rows Rows;

/* These write what comes before the first row, and after the last. */
Rows *rows_open(const StoredRun *run, const ExportOptions *options);
void rows_close(Rows *rows);

gboolean rows_begin_bundle(Rows *rows, const Bundle *bundle, GError **error);

/* A row for each strand of the bundle, with the energy that it used in a stretch of time. */
void rows_add(Rows *rows, int64_t from_us, int64_t to_us, const double *energy_uj);

gboolean rows_end_bundle(Rows *rows, GError **error);
