/* The runner as the server's child. It holds a lock for as long as it lives, so a server that
 * starts after a kill cannot measure beside what is left of the last one's job. */
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/install.h"
#include "portal/backend.h"
#include "portal/runner/order.h"

typedef struct {
    int lock, log;
} Inheritance;

static int take_machine(const Settings *settings)
{
    g_autofree char *path = g_build_filename(settings->data, "runner.lock", NULL);
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    flock(lock, LOCK_EX);
    return lock;
}

static void prepare_child(gpointer data)
{
    const Inheritance *inheritance = data;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    fcntl(inheritance->lock, F_SETFD, 0);
    dup2(inheritance->log, STDOUT_FILENO);
    dup2(inheritance->log, STDERR_FILENO);
}

static gboolean local_run(const Settings *settings, const char *folder, GError **error)
{
    g_autofree char *runner = install_path("libexec/joulery", "joulery-runner");
    g_autofree char *log = g_build_filename(folder, ORDER_LOG_FILE, NULL);
    Inheritance inheritance = {take_machine(settings),
                               open(log, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
    GPid pid = 0;
    gboolean is_started =
        ((inheritance.lock >= 0 && inheritance.log >= 0) ||
         error_system(error, "cannot write in %s", settings->data)) &&
        g_spawn_async(NULL, (char *[]){runner, (char *)folder, NULL}, NULL,
                      G_SPAWN_DO_NOT_REAP_CHILD, prepare_child, &inheritance, &pid, error);
    close(inheritance.lock);
    close(inheritance.log);
    if (is_started)
        waitpid(pid, NULL, 0);
    return is_started;
}

static void local_rejoin(const Settings *settings, G_GNUC_UNUSED const char *folder)
{
    close(take_machine(settings));
}

const Backend LOCAL_BACKEND = {local_run, local_rejoin};
