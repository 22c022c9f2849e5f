#include "runs/store/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/digits.h"
#include "base/error.h"

#define CELL_BYTES 21 /* a sign, 19 digits and a separator */

struct TraceWriter {
    guint n_columns;
    GString *pending;
    size_t header_bytes;
    int fd;
    off_t kept_bytes, file_bytes;
};

struct TraceReader {
    FILE *stream;
    char *line;
    size_t capacity;
    GStrv columns;
    guint n_columns;
    int64_t *row;
};

TraceWriter *trace_writer_new(GStrv columns)
{
    g_autofree char *header = g_strjoinv(",", columns);
    TraceWriter *writer = g_new(TraceWriter, 1);
    *writer = (TraceWriter){.n_columns = g_strv_length(columns),
                            .pending = g_string_new(header),
                            .header_bytes = strlen(header) + 1,
                            .fd = -1};
    g_string_append_c(writer->pending, '\n');
    g_strfreev(columns);
    return writer;
}

void trace_writer_free(TraceWriter *writer)
{
    if (writer->fd >= 0)
        close(writer->fd);
    g_string_free(writer->pending, TRUE);
    g_free(writer);
}

void trace_writer_add(TraceWriter *writer, const int64_t *row)
{
    size_t length = writer->pending->len;
    g_string_set_size(writer->pending, length + writer->n_columns * CELL_BYTES + DIGITS_ROOM);
    char *out = writer->pending->str + length;
    for (guint i = 0; i < writer->n_columns; i++) {
        out = row[i] == TRACE_ABSENT ? out : digits_put(out, row[i], 0);
        *out++ = i + 1 < writer->n_columns ? ',' : '\n';
    }
    g_string_truncate(writer->pending, (size_t)(out - writer->pending->str));
}

static gboolean write_pending(TraceWriter *writer, const char *path)
{
    if (writer->fd < 0)
        writer->fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    const GString *text = writer->pending;
    for (size_t done = 0; done < text->len;) {
        ssize_t n = writer->fd < 0 ? -1
                                   : pwrite(writer->fd, text->str + done, text->len - done,
                                            writer->kept_bytes + (off_t)done);
        if (n < 0)
            return FALSE;
        done += (size_t)n;
    }
    off_t end = writer->kept_bytes + (off_t)text->len;
    gboolean is_shorter = end < writer->file_bytes;
    writer->file_bytes = end;
    return !is_shorter || ftruncate(writer->fd, end) == 0;
}

gboolean trace_writer_flush(TraceWriter *writer, const char *path, const int64_t *provisional,
                            GError **error)
{
    size_t final_bytes = writer->pending->len;
    if (provisional)
        trace_writer_add(writer, provisional);

    gboolean is_written = path && write_pending(writer, path);
    if (is_written) {
        writer->kept_bytes += (off_t)final_bytes;
    } else if (path) {
        error_system(error, "cannot write %s", path);
        if (writer->fd >= 0 && ftruncate(writer->fd, writer->kept_bytes) == 0)
            writer->file_bytes = writer->kept_bytes;
    }
    g_string_truncate(writer->pending, writer->kept_bytes ? 0 : writer->header_bytes);
    return is_written;
}

TraceReader *trace_reader_open(const char *path, GError **error)
{
    g_autoptr(TraceReader) reader = g_new0(TraceReader, 1);
    errno = ENODATA;
    if (!(reader->stream = fopen(path, "re")) ||
        getline(&reader->line, &reader->capacity, reader->stream) < 2) {
        error_system(error, "cannot read the trace %s", path);
        return NULL;
    }
    reader->columns = g_strsplit(g_strchomp(reader->line), ",", -1);
    reader->n_columns = g_strv_length(reader->columns);
    reader->row = g_new(int64_t, reader->n_columns);
    return g_steal_pointer(&reader);
}

void trace_reader_free(TraceReader *reader)
{
    if (reader->stream)
        fclose(reader->stream);
    free(reader->line);
    g_strfreev(reader->columns);
    g_free(reader->row);
    g_free(reader);
}

char *const *trace_reader_columns(const TraceReader *reader)
{
    return reader->columns;
}

int trace_reader_find(const TraceReader *reader, const char *column)
{
    for (guint i = 0; i < reader->n_columns; i++) {
        if (strcmp(reader->columns[i], column) == 0)
            return (int)i;
    }
    return -1;
}

const int64_t *trace_reader_next(TraceReader *reader)
{
    if (reader->n_columns == 0 || getline(&reader->line, &reader->capacity, reader->stream) < 0)
        return NULL;
    const char *p = reader->line;
    for (guint i = 0; i < reader->n_columns; i++) {
        gboolean is_negative = *p == '-';
        const char *first = p += is_negative;
        uint64_t value = 0;
        while (*p >= '0' && *p <= '9')
            value = value * 10 + (uint64_t)(*p++ - '0');
        reader->row[i] = p == first ? TRACE_ABSENT : (int64_t)(is_negative ? -value : value);
        if (*p++ != (i + 1 < reader->n_columns ? ',' : '\n'))
            return NULL;
    }
    return reader->row;
}
