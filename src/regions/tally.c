#include "regions/tally.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "regions/stages.h"

enum {
    STREAMS = 2,
    CHUNK = 64 * 1024, /* also the most of one line that is searched */
};

typedef struct {
    int from, to;
    GString *line;
} Stream;

struct Tally {
    GRegex *pattern;
    char *folder;
    Stream streams[STREAMS];
    int stop;
    GThread *thread;
    double units;
};

GRegex *tally_pattern(const char *text, GError **error)
{
    g_autoptr(GError) cause = NULL;
    GRegex *pattern = g_regex_new(text, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, &cause);
    if (!pattern)
        error_input(error, "--work-pattern: %s", cause->message);
    return pattern;
}

static void count_line(Tally *tally, GString *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (line->len && g_regex_match_full(tally->pattern, line->str, line->len, 0, 0, &match, NULL)) {
        g_autofree char *text = g_match_info_fetch_named(match, "units");
        double units = text ? g_ascii_strtod(text, NULL) : 1;
        tally->units += isfinite(units) ? units : 0;
    }
    g_string_truncate(line, 0);
}

static gboolean write_all(int fd, const char *data, ssize_t size)
{
    while (size > 0) {
        ssize_t written = write(fd, data, size);
        if (written < 0 && errno != EAGAIN && errno != EINTR)
            return FALSE;
        if (written < 0)
            poll(&(struct pollfd){fd, POLLOUT}, 1, -1);
        data += MAX(written, 0);
        size -= MAX(written, 0);
    }
    return TRUE;
}

/* Returns how much it read. When our reader has gone, the command loses its own too. */
static ssize_t pump(Tally *tally, Stream *stream)
{
    char data[CHUNK];
    ssize_t size = read(stream->from, data, sizeof data);
    if (size <= 0 || !write_all(stream->to, data, size)) {
        close(stream->from);
        stream->from = -1;
    }
    for (ssize_t start = 0, i = 0; i < size; i++) {
        gboolean ends = data[i] == '\n' || data[i] == '\r';
        if ((ends || i + 1 == size) && stream->line->len < CHUNK)
            g_string_append_len(stream->line, data + start, i - start + !ends);
        if (ends) {
            count_line(tally, stream->line);
            start = i + 1;
        }
    }
    return size;
}

static gpointer pass_on(gpointer data)
{
    Tally *tally = data;
    for (gboolean stops = FALSE; !stops;) {
        struct pollfd fds[] = {{tally->streams[0].from, POLLIN},
                               {tally->streams[1].from, POLLIN},
                               {tally->stop, POLLIN}};
        poll(fds, G_N_ELEMENTS(fds), -1);
        for (int i = 0; i < STREAMS; i++) {
            if (fds[i].revents)
                pump(tally, &tally->streams[i]);
        }
        stops = fds[STREAMS].revents;
    }
    /* Only what is there now: something that the command left running may write for ever. */
    for (Stream *stream = tally->streams; stream < tally->streams + STREAMS; stream++) {
        int left = 0;
        ioctl(stream->from, FIONREAD, &left);
        while (left > 0 && stream->from >= 0)
            left -= pump(tally, stream);
        count_line(tally, stream->line);
    }
    return NULL;
}

Tally *tally_start(GRegex *pattern, char **environment)
{
    if (!pattern)
        return NULL;
    Tally *tally = g_new(Tally, 1);
    *tally = (Tally){pattern, g_strdup(g_environ_getenv(environment, PROBE_VARIABLE)),
                     .stop = eventfd(0, EFD_CLOEXEC)};
    for (int i = 0; i < STREAMS; i++) {
        int ends[2] = {-1, -1};
        int original = fcntl(STDOUT_FILENO + i, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        if (original >= 0 && pipe2(ends, O_CLOEXEC) == 0) {
            dup2(ends[1], STDOUT_FILENO + i);
            close(ends[1]);
        }
        tally->streams[i] = (Stream){ends[0], original, g_string_new("")};
    }
    tally->thread = g_thread_new("tally", pass_on, tally);
    return tally;
}

void tally_finish(Tally *tally)
{
    eventfd_write(tally->stop, 1);
    g_thread_join(tally->thread);
    for (int i = 0; i < STREAMS; i++) {
        dup2(tally->streams[i].to, STDOUT_FILENO + i);
        close(tally->streams[i].to);
        close(tally->streams[i].from);
        g_string_free(tally->streams[i].line, TRUE);
    }
    stages_mark(tally->folder, NULL, tally->units, NULL);
    close(tally->stop);
    g_free(tally->folder);
    g_free(tally);
}
