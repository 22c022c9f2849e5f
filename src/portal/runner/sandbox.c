#include "portal/runner/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "meter/usage/descendants.h"
#include "portal/runner/bwrap.h"
#include "portal/runner/cgroups.h"
#include "portal/runner/job_folder.h"

#define CHECK_EVERY_NS (50 * NS_PER_MS)
#define START_TIMEOUT_S 60
#define EXIT_KILLED (128 + SIGKILL)

enum {
    N_STREAMS = 2
};

struct Sandbox {
    const json_t *spec;
    const char *folder;
    SandboxCgroups *cgroups;   /* may be NULL */
    const struct passwd *user; /* NULL unless we are root */
    BwrapCommand bwrap;
    int channel[2], pipes[N_STREAMS][2], files[N_STREAMS];
    pid_t pid;
    GThread *watcher;
    double output_bytes;
    _Atomic int64_t deadline_ns;
    _Atomic gboolean is_over;
    _Atomic KillReason kill_reason;
};

static atomic_int signal_received;

static void note_signal(int number)
{
    signal_received = number;
}

/* The process group holds bubblewrap and init, and the kernel kills the rest along with init.
 * Killing only bubblewrap could leave a sandbox that is still being set up waiting for ever. */
static void kill_for(Sandbox *sandbox, KillReason kill_reason)
{
    KillReason none = KILL_NONE;
    if (atomic_compare_exchange_strong(&sandbox->kill_reason, &none, kill_reason) &&
        !sandbox->is_over)
        kill(-sandbox->pid, SIGKILL);
}

static void add_memory(pid_t pid, G_GNUC_UNUSED const ProcessStatus *status, gpointer bytes)
{
    static const char *const keys[] = {"\nRssAnon:", "\nRssShmem:", "\nVmSwap:"};
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid), *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    for (size_t i = 0; text && i < G_N_ELEMENTS(keys); i++) {
        const char *line = strstr(text, keys[i]);
        *(double *)bytes += line ? 1024 * g_ascii_strtod(line + strlen(keys[i]), NULL) : 0;
    }
}

static void check_limits(Sandbox *sandbox)
{
    double memory_bytes = 0;
    if (!sandbox->cgroups)
        descendants_use(sandbox->pid, FALSE, add_memory, &memory_bytes);
    if (signal_received || job_folder_has(sandbox->folder, JOB_CANCEL_FILE))
        kill_for(sandbox, KILL_STOPPED);
    else if (memory_bytes > job_spec_limit(sandbox->spec, "memory_bytes"))
        kill_for(sandbox, KILL_MEMORY);
    else if (clock_now_ns() > sandbox->deadline_ns)
        kill_for(sandbox, KILL_TIME);
}

/* Returns FALSE at the end of the stream. */
static gboolean copy_output(Sandbox *sandbox, int stream)
{
    char bytes[1 << 16];
    double room = job_spec_limit(sandbox->spec, "output_bytes") - sandbox->output_bytes;
    ssize_t n = read(sandbox->pipes[stream][0], bytes, sizeof bytes);
    if (n <= 0)
        return FALSE;
    size_t kept = (size_t)MIN((double)n, room);
    sandbox->output_bytes += (double)kept;
    if (write(sandbox->files[stream], bytes, kept) != n)
        kill_for(sandbox, KILL_OUTPUT);
    return TRUE;
}

static gpointer watch(gpointer data)
{
    Sandbox *sandbox = data;
    struct pollfd streams[] = {{sandbox->pipes[0][0], POLLIN}, {sandbox->pipes[1][0], POLLIN}};
    for (int64_t due_ns = 0; streams[0].fd >= 0 || streams[1].fd >= 0;) {
        if (clock_now_ns() >= due_ns) {
            check_limits(sandbox);
            due_ns = clock_now_ns() + CHECK_EVERY_NS;
        }
        poll(streams, N_STREAMS, CHECK_EVERY_NS / NS_PER_MS);
        for (int i = 0; i < N_STREAMS; i++) {
            if (streams[i].revents && !copy_output(sandbox, i))
                streams[i].fd = -1;
        }
    }
    sandbox->is_over = TRUE;
    return NULL;
}

/* The thread blocks all signals, which the meter handles on the main thread. */
static void start_watcher(Sandbox *sandbox)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    sandbox->watcher = g_thread_new("watcher", watch, sandbox);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void give_up(const char *what)
{
    perror(what);
    _exit(EXIT_FAILURE);
}

static void prepare_child(gpointer data)
{
    const Sandbox *sandbox = data;
    const struct passwd *user = sandbox->user;
    setsid();
    dup2(sandbox->channel[1], STDIN_FILENO);
    dup2(sandbox->pipes[0][1], STDOUT_FILENO);
    dup2(sandbox->pipes[1][1], STDERR_FILENO);
    for (guint i = 0; i < sandbox->bwrap.fds->len; i++)
        fcntl(g_array_index(sandbox->bwrap.fds, int, i), F_SETFD, 0);
    signal(SIGPIPE, SIG_DFL);
    if (sandbox->cgroups && !sandbox_cgroups_enter(sandbox->cgroups))
        give_up("cannot enter its cgroup");
    if (user && (setgroups(0, NULL) || setgid(user->pw_gid) || setuid(user->pw_uid)))
        give_up("cannot give up root");
}

static gboolean choose_user(Sandbox *sandbox, GError **error)
{
    const char *name = json_get_string(sandbox->spec, "user", "");
    sandbox->user = geteuid() == 0 ? getpwnam(name) : NULL;
    return geteuid() != 0 || (sandbox->user && sandbox->user->pw_uid != 0) ||
           error_failed(error, "'%s' is not an unprivileged user (see [portal] user)", name);
}

static gboolean make_cgroups(Sandbox *sandbox, GError **error)
{
    g_autoptr(GError) cause = NULL;
    sandbox->cgroups = sandbox_cgroups_new(job_spec_limit(sandbox->spec, "memory_bytes"),
                                           job_spec_limit(sandbox->spec, "processes"), &cause);
    return sandbox->cgroups || !json_is_true(json_object_get(sandbox->spec, "needs_cgroups")) ||
           error_failed(
               error,
               "%s; a server with several users needs cgroups, as joulery-portal.service has",
               cause->message);
}

static gboolean open_streams(Sandbox *sandbox, GError **error)
{
    static const char *const names[N_STREAMS] = {JOB_STDOUT_FILE, JOB_STDERR_FILE};
    for (int i = 0; i < N_STREAMS; i++) {
        g_autofree char *path = g_build_filename(sandbox->folder, names[i], NULL);
        sandbox->files[i] = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        /* Only a pipe's owner can open it again as /dev/stdout. */
        if (sandbox->files[i] < 0 || pipe2(sandbox->pipes[i], O_CLOEXEC) != 0 ||
            (sandbox->user && fchown(sandbox->pipes[i][1], sandbox->user->pw_uid, -1) != 0))
            return error_system(error, "cannot write %s", path);
    }
    return (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sandbox->channel) == 0 &&
            dup2(sandbox->channel[0], STDIN_FILENO) == STDIN_FILENO) ||
           error_system(error, "cannot make a socket");
}

static int read_status(void)
{
    char line[16] = "";
    return read(STDIN_FILENO, line, sizeof line - 1) > 0 ? (int)strtol(line, NULL, 10)
                                                         : EXIT_KILLED;
}

Sandbox *sandbox_start(const json_t *spec, const char *folder, GError **error)
{
    signal(SIGTERM, note_signal);
    signal(SIGINT, note_signal);
    signal(SIGHUP, note_signal);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    Sandbox *sandbox = g_new0(Sandbox, 1);
    sandbox->spec = spec;
    sandbox->folder = folder;
    if (!choose_user(sandbox, error) || !make_cgroups(sandbox, error) ||
        !open_streams(sandbox, error) ||
        !bwrap_command_make(&sandbox->bwrap, spec, !sandbox->cgroups, error) ||
        !g_spawn_async("/", (char **)sandbox->bwrap.command->pdata, (char *[]){NULL},
                       G_SPAWN_DO_NOT_REAP_CHILD, prepare_child, sandbox, &sandbox->pid, error)) {
        sandbox_finish(sandbox);
        return NULL;
    }
    close(sandbox->channel[1]);
    for (int i = 0; i < N_STREAMS; i++)
        close(sandbox->pipes[i][1]);
    sandbox_set_timeout(sandbox, START_TIMEOUT_S);
    start_watcher(sandbox);
    if (read_status() == 0 || sandbox->kill_reason == KILL_STOPPED)
        return sandbox;

    sandbox_finish(sandbox);
    g_autoptr(json_t) output = job_folder_text(folder, JOB_STDERR_FILE);
    error_failed(error, "%s",
                 json_string_length(output) ? json_string_value(output) : "bwrap failed");
    return NULL;
}

KillReason sandbox_finish(Sandbox *sandbox)
{
    if (sandbox->watcher) {
        shutdown(STDIN_FILENO, SHUT_RDWR);
        g_thread_join(sandbox->watcher);
    }
    while (wait(NULL) > 0)
        continue;
    KillReason kill_reason = sandbox->kill_reason;
    if (kill_reason == KILL_NONE && sandbox->cgroups &&
        sandbox_cgroups_ran_out_of_memory(sandbox->cgroups))
        kill_reason = KILL_MEMORY;
    g_clear_pointer(&sandbox->cgroups, sandbox_cgroups_free);
    bwrap_command_clear(&sandbox->bwrap);
    g_free(sandbox);
    return signal_received && kill_reason == KILL_NONE ? KILL_STOPPED : kill_reason;
}

gboolean sandbox_has_cgroups(const Sandbox *sandbox)
{
    return sandbox->cgroups != NULL;
}

void sandbox_set_timeout(Sandbox *sandbox, double time_s)
{
    sandbox->deadline_ns = clock_now_ns() + (int64_t)(time_s * 1e9);
}

void sandbox_stop(Sandbox *sandbox)
{
    kill_for(sandbox, KILL_STOPPED);
}

int sandbox_step(InitStep step)
{
    char byte = (char)step;
    return send(STDIN_FILENO, &byte, 1, MSG_NOSIGNAL) == 1 ? read_status() : EXIT_KILLED;
}

char **sandbox_step_command(InitStep step)
{
    static char letter[2];
    static char *command[] = {"/bin/sh", "-c", "printf $0 >&0; read status; exit ${status:-137}",
                              letter, NULL};
    letter[0] = (char)step;
    return command;
}
