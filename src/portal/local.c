/* Runs the runner as the server's child.
 *
 * The runner's standard output is a locked file, so the lock lasts until the runner ends. A server
 * that restarts after a kill waits for that lock, and so never measures while an old job still
 * runs.
 */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/install.h"
#include "portal/backend.h"
#include "portal/runner/job_folder.h"

static int lock_machine(const PortalSettings *settings)
{
    g_autofree char *path = g_build_filename(settings->data, "runner.lock", NULL);
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    flock(lock, LOCK_EX);
    return lock;
}

/* fork would stall every connection's thread while it copied the memory map. */
static int spawn_runner(const char *folder, int lock, pid_t *pid)
{
    g_autofree char *runner = install_path("libexec/joulery", "joulery-runner");
    g_autofree char *log = g_build_filename(folder, JOB_LOG_FILE, NULL);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, lock, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT, 0600);
    int cause = posix_spawn(pid, runner, &actions, NULL,
                            (char *[]){runner, (char *)folder, "--tied", NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static gboolean local_run(const PortalSettings *settings, const char *folder, GError **error)
{
    pid_t pid = 0;
    int lock = lock_machine(settings);
    int cause = lock < 0 ? errno : spawn_runner(folder, lock, &pid);
    close(lock);
    if ((errno = cause) != 0)
        return error_system(error, "cannot start joulery-runner");
    waitpid(pid, NULL, 0);
    return TRUE;
}

static void local_reattach(const PortalSettings *settings, G_GNUC_UNUSED const char *folder)
{
    close(lock_machine(settings));
}

const Backend LOCAL_BACKEND = {local_run, local_reattach};
