#include "job/streams.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"

#define FIRST_FREE_FD 3

Streams streams_open(gboolean hides_output)
{
    Streams streams = {.input_start = lseek(STDIN_FILENO, 0, SEEK_CUR),
                       .hides_output = hides_output};
    while ((streams.null = open("/dev/null", O_RDWR | O_CLOEXEC)) < FIRST_FREE_FD &&
           streams.null >= 0)
        continue;
    for (int fd = 0; fd < FIRST_FREE_FD; fd++)
        streams.own[fd] = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_FREE_FD);
    return streams;
}

void streams_close(Streams *streams)
{
    for (int fd = 0; fd < FIRST_FREE_FD; fd++)
        close(streams->own[fd]);
    close(streams->null);
    g_clear_pointer(&streams->kept, fclose);
}

gboolean streams_check_input(GError **error)
{
    int waiting = 0;
    if (!isatty(STDIN_FILENO) && lseek(STDIN_FILENO, 0, SEEK_CUR) < 0)
        ioctl(STDIN_FILENO, FIONREAD, &waiting);
    return waiting == 0 || error_input(error, "a pipe could feed only the first run; redirect "
                                              "the input from a file, or from /dev/null");
}

gboolean streams_enter(Streams *streams, StreamsUse use, GError **error)
{
    if (use == STREAMS_KEEP) {
        g_clear_pointer(&streams->kept, fclose);
        if (!(streams->kept = tmpfile()))
            return error_system(error, "cannot keep the output for --check");
    }
    streams->use = use;
    if (use == STREAMS_CHECK) {
        dup2(fileno(streams->kept), STDIN_FILENO);
        lseek(STDIN_FILENO, 0, SEEK_SET);
    } else if (use == STREAMS_SCRIPT ||
               !(isatty(STDIN_FILENO) ||
                 lseek(STDIN_FILENO, streams->input_start, SEEK_SET) >= 0)) {
        dup2(streams->null, STDIN_FILENO);
    }
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO && streams->hides_output; fd++)
        dup2(streams->null, fd);
    if (use == STREAMS_KEEP)
        dup2(fileno(streams->kept), STDOUT_FILENO);
    return TRUE;
}

void streams_leave(Streams *streams)
{
    for (int fd = 0; fd < FIRST_FREE_FD; fd++)
        dup2(streams->own[fd], fd);
    if (streams->use != STREAMS_KEEP || streams->hides_output ||
        fseek(streams->kept, 0, SEEK_SET) != 0)
        return;
    char block[BUFSIZ];
    for (size_t size; (size = fread(block, 1, sizeof block, streams->kept)) > 0;)
        fwrite(block, 1, size, stdout);
    fflush(stdout);
}
