#include "meter/collectors/line_stream.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

gboolean line_stream_fill(LineStream *lines)
{
    lines->end -= lines->start;
    memmove(lines->buffer, lines->buffer + lines->start, lines->end);
    lines->start = 0;
    char *fresh = lines->buffer + lines->end;
    ssize_t n = read(lines->fd, fresh, sizeof lines->buffer - 1 - lines->end);
    if (n <= 0)
        return n < 0 && (errno == EAGAIN || errno == EINTR);
    for (char *zero = fresh; (zero = memchr(zero, '\0', (size_t)(fresh + n - zero)));)
        *zero = '?';
    lines->end += (size_t)n;
    return TRUE;
}

char *line_stream_next(LineStream *lines, const char *ends)
{
    char *line = lines->buffer + lines->start;
    lines->buffer[lines->end] = '\0';
    size_t length = strcspn(line, ends);
    length = MIN(length, LINE_LIMIT);
    if (lines->start + length == lines->end)
        return NULL;
    line[length] = '\0';
    lines->start += length + 1;
    return g_strstrip(line);
}

char *line_stream_await_or_stop(LineStream *lines, double timeout_s, int stop_fd)
{
    gint64 until_us = g_get_monotonic_time() + (gint64)(timeout_s * 1e6);
    char *line = NULL;
    while (!(line = line_stream_next(lines, "\n"))) {
        int left_ms = (int)((until_us - g_get_monotonic_time()) / 1000);
        struct pollfd fds[] = {{lines->fd, POLLIN}, {stop_fd, POLLIN}};
        if (left_ms < 0 || poll(fds, G_N_ELEMENTS(fds), left_ms) == 0 || fds[1].revents) {
            errno = ETIMEDOUT;
            return NULL;
        }
        errno = EPIPE;
        if (!line_stream_fill(lines))
            return NULL;
    }
    return line;
}

gboolean line_send(int fd, const char *text)
{
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    ssize_t n = write(fd, line, strlen(line));
    if (n < 0 && errno == EPIPE)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return n == (ssize_t)strlen(line);
}

char *next_word(char **text)
{
    char *word = *text + strspn(*text, " \t");
    char *end = word + strcspn(word, " \t");
    *text = end + strspn(end, " \t");
    *end = '\0';
    return word;
}

gboolean word_to_number(const char *word, double *number)
{
    char *end = NULL;
    *number = g_ascii_strtod(word, &end);
    return end > word && *end == '\0' && isfinite(*number);
}
