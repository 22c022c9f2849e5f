/* A node's trace: CSV with a header and nothing but integers, so it needs no quoting.
 *
 * Rows are only ever appended, except that a running job's last row is provisional and is written
 * again at each flush. That keeps the totals fresh however far apart the kept rows are.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

/* An empty cell. */
#define TRACE_ABSENT INT64_MIN

typedef struct TraceWriter TraceWriter;

/* Takes the column names. Nothing is written before the first flush. */
TraceWriter *trace_writer_new(GStrv columns);
void trace_writer_free(TraceWriter *writer);

void trace_writer_add(TraceWriter *writer, const int64_t *row);

/* Writes the added rows, and then `provisional` unless it is NULL. On failure those rows are lost,
 * the file keeps whole rows only, and later flushes may succeed. Without a path they are dropped.
 */
gboolean trace_writer_flush(TraceWriter *writer, const char *path, const int64_t *provisional,
                            GError **error);

typedef struct TraceReader TraceReader;

TraceReader *trace_reader_open(const char *path, GError **error);
void trace_reader_free(TraceReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceReader, trace_reader_free)

char *const *trace_reader_columns(const TraceReader *reader);

/* The index of a column, or -1. */
int trace_reader_find(const TraceReader *reader, const char *column);

/* The next row, which lasts until the next call. NULL at the end, or at a row that is cut short. */
const int64_t *trace_reader_next(TraceReader *reader);
