/* Lines of text from a descriptor that may stall or send invalid data. */
#pragma once

#include <glib.h>

#define LINE_LIMIT 8192

/* Starts as (LineStream){fd}. */
typedef struct {
    int fd;
    size_t start, end;
    char buffer[4 * LINE_LIMIT];
} LineStream;

/* Reads once. FALSE at the end of the input, and on an error. */
gboolean line_stream_fill(LineStream *lines);

/* The next whole line, trimmed, which lasts until the next fill. NULL if there is none yet. A line
 * ends at any of `ends`, and one that is too long is cut into pieces. */
char *line_stream_next(LineStream *lines, const char *ends);

/* Waits for the next line. Returns NULL at the end of the input. Also returns NULL, with errno
 * ETIMEDOUT, after the timeout or once `stop_fd` is readable. */
char *line_stream_await_or_stop(LineStream *lines, double timeout_s, int stop_fd);

static inline char *line_stream_await(LineStream *lines, double timeout_s)
{
    return line_stream_await_or_stop(lines, timeout_s, -1);
}

/* Writes a line and its ending. If the reader has gone, that is a failure and not a signal. */
gboolean line_send(int fd, const char *text);

/* Cuts the first word off a text. "" once there is none. */
char *next_word(char **text);

/* Whether a whole word is a finite number. */
gboolean word_to_number(const char *word, double *number);
