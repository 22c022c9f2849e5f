#include "node/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <stddef.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/protocol/client.h"
#include "node/server.h"

#define PRIVATE_TIMEOUT_S 5
#define WATCHDOG_PERIOD_S 10
#define LOCK_ATTEMPTS 200

typedef struct {
    GMainLoop *loop;
    Server *server;
} ServerProcess;

/* Nobody else may be able to write the folder, or a forged journal could make root write anything.
 * The lock is on a file that others cannot open, so they cannot take it. It is held until both of
 * the daemon's processes exit. */
static gboolean lock_folder(const char *folder, int attempts, gboolean *is_taken, GError **error)
{
    struct stat status;
    if ((mkdir(folder, 0755) != 0 && errno != EEXIST) || lstat(folder, &status) != 0)
        return error_system(error, "cannot make %s", folder);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || status.st_mode & 022)
        return error_failed(error, "%s must be a folder that only this user can write", folder);
    g_autofree char *path = g_build_filename(folder, "lock", NULL);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_system(error, "cannot open %s", path);
    while ((*is_taken = flock(fd, LOCK_EX | LOCK_NB) != 0) && --attempts > 0)
        g_usleep(10 * G_TIME_SPAN_MILLISECOND);
    return TRUE;
}

/* systemd's notification protocol: one datagram to the socket that it names. */
static void notify(const char *message)
{
    const char *path = g_getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {AF_UNIX};
    if (!path ||
        g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path)
        return;
    if (path[0] == '@')
        address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    sendto(fd, message, strlen(message), MSG_DONTWAIT, (struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path)));
    close(fd);
}

static gboolean on_watchdog(G_GNUC_UNUSED gpointer unused)
{
    notify("WATCHDOG=1");
    return G_SOURCE_CONTINUE;
}

static gboolean quit(gpointer worker)
{
    g_main_loop_quit(((ServerProcess *)worker)->loop);
    return G_SOURCE_CONTINUE;
}

static gboolean quit_if_unused(gpointer data)
{
    ServerProcess *worker = data;
    return server_count_clients(worker->server) == 0 && quit(worker);
}

static void close_streams(void)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
}

static Node *open_node(const DaemonOptions *options, const char *folder, gboolean is_after_exit,
                       GError **error)
{
    g_autoptr(Sysroot) root = sysroot_new(options->sysroot, error);
    g_autoptr(Config) config = root ? config_load(sysroot_folder(root), CONFIG_SITE, error) : NULL;
    DaemonConfig rules;
    if (!config || !daemon_config_read(&rules, config, error))
        return NULL;
    if (is_after_exit && !rules.is_in_cluster)
        return NULL;
    if (options->is_private || is_after_exit) {
        rules.defaults = (Settings){0};
        rules.idle_governor = 0;
        rules.metrics_path = NULL;
    }
    return node_open(g_steal_pointer(&root), &rules, folder, error);
}

/* `ready` is written to once clients can connect. */
static gboolean run_worker(const DaemonOptions *options, const char *folder, int ready,
                           GError **error)
{
    static const int stops[] = {SIGTERM, SIGINT, SIGHUP};
    ServerProcess worker = {g_main_loop_new(NULL, FALSE)};
    for (size_t i = 0; i < G_N_ELEMENTS(stops); i++)
        g_unix_signal_add(stops[i], quit, &worker);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    Node *node = open_node(options, folder, FALSE, error);
    if (!node)
        return FALSE;
    worker.server =
        server_open(node, options->is_private, options->is_private ? quit : NULL, &worker, error);
    if (!worker.server) {
        node_close(node, NULL);
        return FALSE;
    }

    if (options->is_private) {
        close_streams();
        g_timeout_add_seconds(PRIVATE_TIMEOUT_S, quit_if_unused, &worker);
        send(ready, "", 1, MSG_NOSIGNAL);
    } else if (g_getenv("WATCHDOG_USEC")) {
        g_timeout_add_seconds(WATCHDOG_PERIOD_S, on_watchdog, NULL);
    }
    notify("READY=1");
    g_main_loop_run(worker.loop);
    server_close(worker.server);
    return node_close(node, error);
}

static gboolean restore(const DaemonOptions *options, const char *folder, GError **error)
{
    g_autofree char *journal = g_build_filename(folder, "journal.json", NULL);
    if (access(journal, F_OK) != 0)
        return TRUE;
    /* Keep the caps that enforce this node's part of a cluster's budget. If it has no such part, or
     * the caps cannot be set, undo everything. */
    Node *node = open_node(options, folder, TRUE, NULL);
    if (node)
        return node_close(node, error);
    g_autoptr(Sysroot) root = sysroot_new(options->sysroot, error);
    g_autoptr(KnobSet) knob_set = root ? knob_set_open(root, folder, error) : NULL;
    return knob_set && knob_set_restore(knob_set, FALSE, error);
}

static gboolean supervise(const DaemonOptions *options, const char *folder, int ready,
                          GError **error)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    pid_t supervisor = getpid(), worker = fork();
    if (worker < 0)
        return error_system(error, "cannot fork");
    if (worker == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        g_autoptr(GError) failure = NULL;
        if (getppid() != supervisor || run_worker(options, folder, ready, &failure))
            _exit(0);
        g_printerr("jouleryd: %s\n", failure->message);
        _exit(failure->domain == JOULERY_ERROR ? failure->code : 1);
    }

    if (options->is_private) {
        close_streams();
        close(ready);
    }
    int status = 0;
    while (waitpid(worker, &status, WNOHANG) == 0) {
        int number = sigwaitinfo(&all, NULL);
        if (number == SIGTERM || number == SIGINT || number == SIGHUP)
            kill(worker, SIGTERM);
    }
    if (!restore(options, folder, error))
        return FALSE;
    if (WIFSIGNALED(status))
        return error_failed(error, "the worker was killed by signal %d; its settings are undone",
                            WTERMSIG(status));
    _exit(WEXITSTATUS(status));
}

static gboolean start_private(const DaemonOptions *options, const char *folder, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(error, "cannot make a socket");
    pid_t pid = fork();
    if (pid == 0) {
        /* Out of reach of the job's terminal and process group. */
        setsid();
        _exit(!supervise(options, folder, ends[1], NULL));
    }
    close(ends[1]);
    char byte = 0;
    if (pid < 0)
        return error_system(error, "cannot fork");
    if (read(ends[0], &byte, 1) != 1)
        _exit(JOULERY_ERROR_FAILED); /* the worker has said why */
    return TRUE;
}

static char *find_folder(const DaemonOptions *options, GError **error)
{
    g_autoptr(Sysroot) root = sysroot_new(options->sysroot, error);
    return root ? daemon_folder(sysroot_folder(root)) : NULL;
}

gboolean daemon_run(const DaemonOptions *options, GError **error)
{
    umask(022);
    g_autofree char *folder = find_folder(options, error);
    gboolean is_taken = FALSE;
    if (!folder || !lock_folder(folder, options->is_private ? 1 : LOCK_ATTEMPTS, &is_taken, error))
        return FALSE;
    if (is_taken)
        return options->is_private || error_failed(error, "another jouleryd is using %s", folder);
    return options->is_private ? start_private(options, folder, error)
                               : supervise(options, folder, -1, error);
}

gboolean daemon_restore(const DaemonOptions *options, GError **error)
{
    g_autofree char *folder = find_folder(options, error);
    gboolean is_taken = FALSE;
    if (!folder || !lock_folder(folder, LOCK_ATTEMPTS, &is_taken, error))
        return FALSE;
    return is_taken ? error_failed(
                          error, "jouleryd is running, and restores the machine when it is stopped")
                    : restore(options, folder, error);
}
