#include "job/signal_probe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

/* Slurm signals a job's processes one by one, so the probe may get its signal a moment after we
 * do. */
#define STRAGGLER_NS (10 * NS_PER_MS)
#define ANSWER_MS 2000

/* Renames the probe. If pkill or killall matched it, a signal meant for joulery alone would look
 * like one for the whole group. */
static void disguise(void)
{
    static const char name[] = SIGNAL_PROBE_NAME;
    char block[4096];
    size_t length = 0;
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    for (ssize_t n; fd >= 0 && (n = read(fd, block, sizeof block)) > 0;)
        length += (size_t)n;
    memset(program_invocation_name, 0, length);
    g_strlcpy(program_invocation_name, name, length);
    prctl(PR_SET_NAME, name);
}

G_GNUC_NORETURN static void answer_questions(int socket)
{
    disguise();
    /* It must not keep the job's pipes open, should we be killed. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        close(fd);
    for (unsigned char number; read(socket, &number, 1) == 1;) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, number);
        struct timespec patience = ns_to_timespec(STRAGGLER_NS);
        unsigned char answer = sigtimedwait(&wanted, NULL, &patience) == number;
        send(socket, &answer, 1, MSG_NOSIGNAL);
    }
    _exit(0);
}

void signal_probe_start(SignalProbe *probe)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    pid_t pid = fork();
    close(ends[pid == 0 ? 0 : 1]);
    if (pid == 0)
        answer_questions(ends[1]);
    if (pid < 0)
        close(ends[0]);
    else
        *probe = (SignalProbe){pid, ends[0]};
}

void signal_probe_stop(SignalProbe *probe)
{
    if (!probe->pid)
        return;
    if (waitpid(probe->pid, NULL, WNOHANG) == 0) {
        kill(probe->pid, SIGKILL);
        waitpid(probe->pid, NULL, 0);
    }
    close(probe->socket);
    probe->pid = 0;
}

gboolean signal_probe_saw(SignalProbe *probe, int signal_number)
{
    unsigned char message = (unsigned char)signal_number;
    if (send(probe->socket, &message, 1, MSG_NOSIGNAL) == 1 &&
        poll(&(struct pollfd){probe->socket, POLLIN}, 1, ANSWER_MS) == 1 &&
        read(probe->socket, &message, 1) == 1)
        return message;
    signal_probe_stop(probe);
    return FALSE;
}
