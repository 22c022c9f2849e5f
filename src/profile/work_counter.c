#include "profile/work_counter.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "profile/stages.h"

enum {
    STREAMS = 2,
    CHUNK = 64 * 1024, /* also the most of one line that is searched */
};

typedef struct {
    int from, to;
    GString *line;
} OutputStream;

struct WorkCounter {
    GRegex *pattern;
    char *folder;
    OutputStream streams[STREAMS];
    int stop;
    GThread *thread;
    double units;
};

GRegex *work_counter_pattern(const char *text, GError **error)
{
    g_autoptr(GError) cause = NULL;
    GRegex *pattern = g_regex_new(text, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, &cause);
    if (!pattern)
        error_input(error, "--work-pattern: %s", cause->message);
    return pattern;
}

static void count_line(WorkCounter *work_counter, GString *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (line->len &&
        g_regex_match_full(work_counter->pattern, line->str, line->len, 0, 0, &match, NULL)) {
        g_autofree char *text = g_match_info_fetch_named(match, "units");
        double units = text ? g_ascii_strtod(text, NULL) : 1;
        work_counter->units += isfinite(units) ? units : 0;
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

/* Returns how many bytes it read. If our own output has been closed, the command's is closed
 * too. */
static ssize_t pump(WorkCounter *work_counter, OutputStream *stream)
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
            count_line(work_counter, stream->line);
            start = i + 1;
        }
    }
    return size;
}

static gpointer pass_on(gpointer data)
{
    WorkCounter *work_counter = data;
    for (gboolean stops = FALSE; !stops;) {
        struct pollfd fds[] = {{work_counter->streams[0].from, POLLIN},
                               {work_counter->streams[1].from, POLLIN},
                               {work_counter->stop, POLLIN}};
        poll(fds, G_N_ELEMENTS(fds), -1);
        for (int i = 0; i < STREAMS; i++) {
            if (fds[i].revents)
                pump(work_counter, &work_counter->streams[i]);
        }
        stops = fds[STREAMS].revents;
    }
    /* Only what is there now: something that the command left running may write for ever. */
    for (OutputStream *stream = work_counter->streams; stream < work_counter->streams + STREAMS;
         stream++) {
        int left = 0;
        ioctl(stream->from, FIONREAD, &left);
        while (left > 0 && stream->from >= 0)
            left -= pump(work_counter, stream);
        count_line(work_counter, stream->line);
    }
    return NULL;
}

WorkCounter *work_counter_start(GRegex *pattern, char **environment)
{
    if (!pattern)
        return NULL;
    WorkCounter *work_counter = g_new(WorkCounter, 1);
    *work_counter = (WorkCounter){.pattern = pattern,
                                  .folder = g_strdup(g_environ_getenv(environment, PROBE_VARIABLE)),
                                  .stop = eventfd(0, EFD_CLOEXEC)};
    for (int i = 0; i < STREAMS; i++) {
        int ends[2] = {-1, -1};
        int original = fcntl(STDOUT_FILENO + i, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        if (original >= 0 && pipe2(ends, O_CLOEXEC) == 0) {
            dup2(ends[1], STDOUT_FILENO + i);
            close(ends[1]);
        }
        work_counter->streams[i] = (OutputStream){ends[0], original, g_string_new("")};
    }
    work_counter->thread = g_thread_new("tally", pass_on, work_counter);
    return work_counter;
}

void work_counter_finish(WorkCounter *work_counter)
{
    eventfd_write(work_counter->stop, 1);
    g_thread_join(work_counter->thread);
    for (int i = 0; i < STREAMS; i++) {
        dup2(work_counter->streams[i].to, STDOUT_FILENO + i);
        close(work_counter->streams[i].to);
        close(work_counter->streams[i].from);
        g_string_free(work_counter->streams[i].line, TRUE);
    }
    stages_mark(work_counter->folder, NULL, work_counter->units, NULL);
    close(work_counter->stop);
    g_free(work_counter->folder);
    g_free(work_counter);
}
