/* The first process in a sandbox: joulery-sandbox-init FILE_BYTES PROCESSES. See init.h.
 *
 * Submitted code cannot signal it, since it is process 1. It is not dumpable, so that code cannot
 * reach its memory or its socket either.
 */
#include "portal/runner/init.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/keyctl.h>
#include <seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_OPEN_FILES 1024
#define EXIT_CANNOT_START 126

/* System calls that namespaces do not confine, or that expose large parts of the kernel. */
static const char *const DENIED_CALLS[] = {
    "add_key", "request_key", "keyctl",         "bpf",
    "syslog",  "userfaultfd", "io_uring_setup", "perf_event_open",
};

static bool filter_calls(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    for (size_t i = 0; i < sizeof DENIED_CALLS / sizeof *DENIED_CALLS; i++) {
        seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS),
                         seccomp_syscall_resolve_name(DENIED_CALLS[i]), 0);
    }
    /* The address families after AF_NETLINK include AF_VSOCK, which escapes a network namespace. */
    errno = -seccomp_rule_add(filter, SCMP_ACT_ERRNO(EAFNOSUPPORT), SCMP_SYS(socket), 1,
                              SCMP_A0(SCMP_CMP_GT, AF_NETLINK));
    errno = errno ? errno : -seccomp_load(filter);
    bool is_loaded = errno == 0;
    seccomp_release(filter);
    return is_loaded;
}

static bool limit(int resource, rlim_t most)
{
    struct rlimit now;
    getrlimit(resource, &now);
    most = most < now.rlim_max ? most : now.rlim_max;
    return setrlimit(resource, &(struct rlimit){most, most}) == 0;
}

static bool confine(rlim_t file_bytes, rlim_t processes)
{
    syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL);
    return prctl(PR_SET_DUMPABLE, 0) == 0 && limit(RLIMIT_CORE, 0) &&
           limit(RLIMIT_FSIZE, file_bytes) && limit(RLIMIT_NOFILE, MAX_OPEN_FILES) &&
           (processes == 0 || limit(RLIMIT_NPROC, processes)) && filter_calls();
}

static bool reopen(int stream, const char *path, int flags)
{
    int fd = open(path, flags | O_CLOEXEC);
    return fd >= 0 && dup2(fd, stream) >= 0;
}

static void execute(InitStep step)
{
    bool is_compiling = step == INIT_COMPILE;
    setsid();
    if (reopen(STDIN_FILENO, is_compiling ? "/dev/null" : INIT_INPUT, O_RDONLY) &&
        (!is_compiling || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0) &&
        (step != INIT_RUN_AGAIN || reopen(STDOUT_FILENO, "/dev/null", O_WRONLY)))
        execl("/bin/sh", "sh", is_compiling ? INIT_COMPILE_SCRIPT : INIT_RUN_SCRIPT, NULL);
    perror("cannot start /bin/sh");
    _exit(EXIT_CANNOT_START);
}

static int take_step(InitStep step)
{
    pid_t script = fork();
    if (script == 0)
        execute(step);
    int status = W_EXITCODE(EXIT_CANNOT_START, 0);
    while (script > 0 && wait(&status) != script)
        continue;
    do
        kill(-1, SIGKILL);
    while (wait(NULL) > 0);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int main(int argc, char **argv)
{
    /* Anywhere else, kill(-1) would end all of a user's processes. */
    if (getpid() != 1 || argc != 3) {
        fputs("joulery-sandbox-init is for the sandbox of 'joulery serve'\n", stderr);
        return EXIT_FAILURE;
    }
    if (!confine(strtoull(argv[1], NULL, 10), strtoull(argv[2], NULL, 10))) {
        perror("cannot set the limits and the seccomp filter");
        return EXIT_FAILURE;
    }
    char step = 0;
    for (int status = 0;
         dprintf(STDIN_FILENO, "%d\n", status) > 0 && read(STDIN_FILENO, &step, 1) == 1;)
        status = take_step((InitStep)step);
    return EXIT_SUCCESS;
}
