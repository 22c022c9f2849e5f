#include "job/standby.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Another thread may have held a lock when we forked, so a rescue could hang. */
#define RESCUE_LIMIT_S 120

/* Whoever is at the other end of a pipe or a socket must still see the meter close it. */
static void drop_connections(int kept)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    g_autoptr(GDir) fds = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; fds && (name = g_dir_read_name(fds));) {
        int fd = (int)strtol(name, NULL, 10);
        struct stat status;
        if (fd != kept && fstat(fd, &status) == 0 && !S_ISREG(status.st_mode) &&
            !S_ISDIR(status.st_mode))
            dup2(null, fd);
    }
}

G_GNUC_NORETURN static void stand_by(int socket, void (*rescue)(gpointer data), gpointer data)
{
    setsid();
    prctl(PR_SET_NAME, "meter-standby");
    drop_connections(socket);
    char dismissal = 0;
    if (read(socket, &dismissal, 1) == 0) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        alarm(RESCUE_LIMIT_S);
        rescue(data);
    }
    _exit(0);
}

/* The one that was dismissed before is long gone, so waiting for it takes no time. */
static void dismiss(Standby *standby)
{
    if (standby->dismissed_pid > 0)
        waitpid(standby->dismissed_pid, NULL, 0);
    if (standby->pid > 0) {
        send(standby->socket, "", 1, MSG_NOSIGNAL);
        close(standby->socket);
    }
    *standby = (Standby){.dismissed_pid = standby->pid};
}

void standby_renew(Standby *standby, void (*rescue)(gpointer data), gpointer data)
{
    dismiss(standby);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    standby->pid = fork();
    if (standby->pid == 0)
        stand_by(ends[1], rescue, data);
    close(ends[1]);
    standby->socket = ends[0];
    if (standby->pid < 0)
        close(ends[0]);
}

void standby_stop(Standby *standby)
{
    dismiss(standby);
    dismiss(standby);
}
