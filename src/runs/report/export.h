/* A run's power, written out a row at a time. docs/export.md describes the formats. */
#pragma once

#include "runs/report/hierarchy.h"

typedef enum {
    EXPORT_CSV,
    EXPORT_JSON,
    EXPORT_PERFETTO,
} ExportFormat;

typedef struct {
    ExportFormat format;
    FILE *stream;
    const char *folder;  /* if set, each series goes to a CSV file of its own there instead */
    int64_t interval_us; /* 0: a server's own samples, and round steps for sums of servers */
} ExportOptions;

gboolean export_traces(const StoredRun *run, const GPtrArray *groups, const ExportOptions *options,
                       GError **error);

/* A row for each server and step, with its power and activity, as CSV or JSON. */
gboolean export_activity(const StoredRun *run, const GPtrArray *groups,
                         const ExportOptions *options, GError **error);

/* One row for each series, as CSV or JSON. */
void export_summary(const StoredRun *run, const GPtrArray *groups, const ExportOptions *options);
