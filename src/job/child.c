#include "job/child.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "job/signal_probe.h"
#include "meter/usage/descendants.h"

/* The signal probe is started only after this time, so that short jobs do not pay for it. */
#define PROBE_AFTER_NS (15 * NS_PER_MS)

/* How long processes get to heed each of SIGTERM and SIGKILL. */
#define GRACE_NS NS_PER_S
#define LONGEST_LIMIT_S 1e9

struct Child {
    pid_t pid;
    sigset_t handled;
    SignalProbe probe;
    int64_t signal_probe_due_ns;
    int64_t overdue_ns;
    int64_t awake_ns;   /* when we last knew that the command was running and we were not stopped */
    GHashTable *spared; /* the processes that were there before child_limit */
    ChildEnd end;
};

/* The mask that we were started with, which every command inherits. */
static const sigset_t *original_mask(void)
{
    static sigset_t mask;
    static gboolean is_known;
    if (!is_known)
        sigprocmask(SIG_BLOCK, NULL, &mask);
    is_known = TRUE;
    return &mask;
}

Child *child_new(void)
{
    static const int left_alone[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGTTIN, SIGTTOU};
    Child *child = g_new0(Child, 1);
    sigfillset(&child->handled);
    for (size_t i = 0; i < G_N_ELEMENTS(left_alone); i++)
        sigdelset(&child->handled, left_alone[i]);
    original_mask();
    sigprocmask(SIG_BLOCK, &child->handled, NULL);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    child->end.status = EXIT_OWN_FAILURE;
    child->overdue_ns = INT64_MAX;
    return child;
}

/* SIGPIPE and SIGXFSZ stay blocked, so that a write that fails cannot change the exit status. */
void child_free(Child *child)
{
    signal_probe_stop(&child->probe);
    while (sigtimedwait(&child->handled, NULL, &(struct timespec){0}) > 0)
        continue;
    sigset_t mask = *original_mask();
    sigaddset(&mask, SIGPIPE);
    sigaddset(&mask, SIGXFSZ);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    g_clear_pointer(&child->spared, g_hash_table_unref);
    g_free(child);
}

/* Returns the errno of a failure. posix_spawn would leave two signals ignored in the command, and
 * refuse a script that has no #! line. */
static int spawn(Child *child, char **command, char **environment)
{
    const sigset_t *mask = original_mask();
    volatile int cause = 0;
    /* NOLINTBEGIN(clang-analyzer-*fork) */
    pid_t pid = vfork();
    if (pid == 0) {
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvpe(command[0], command, environment);
        cause = errno;
        _exit(EXIT_NOT_FOUND);
    }
    /* NOLINTEND(clang-analyzer-*fork) */
    child->pid = pid;
    return pid < 0 ? errno : cause;
}

/* Advice for a command that was not found because the user expected a shell to run it. */
static const char *advice_on(const char *name)
{
    if (!strchr(name, '/') && g_file_test(name, G_FILE_TEST_IS_REGULAR))
        return " (put ./ before it)";
    if (name[strcspn(name, "= /")] == '=')
        return " (put 'env' before it, or set it before 'joulery')";
    return strchr(name, ' ') ? " (leave out the quotation marks, or put 'sh -c' before it)" : "";
}

gboolean child_start(Child *child, char **command, char **environment, GError **error)
{
    child->awake_ns = clock_now_ns();
    int cause = spawn(child, command, environment);
    if (cause != 0) {
        child->end.status = cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
        return error_failed(error, "cannot run '%s': %s%s", command[0], g_strerror(cause),
                            cause == ENOENT ? advice_on(command[0]) : "");
    }
    child->signal_probe_due_ns = clock_now_ns() + PROBE_AFTER_NS;
    return TRUE;
}

static gboolean reap(Child *child)
{
    gboolean has_ended = FALSE;
    int status = 0;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid != child->pid)
            continue;
        child->end.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        has_ended = TRUE;
    }
    return has_ended;
}

static gboolean has_reached_child(Child *child, const siginfo_t *info)
{
    gboolean is_for_group = child->probe.pid
                                ? signal_probe_saw(&child->probe, info->si_signo)
                                : info->si_code == SI_KERNEL && info->si_signo != SIGHUP;
    return is_for_group && getpgid(child->pid) == getpgrp();
}

/* SIGCONT is blocked, so it is still pending just after we have been continued. */
static gboolean was_continued(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGCONT);
}

/* Stops us as SIGTSTP would have, so that the shell sees the job stop. */
static void stop_self(void)
{
    if (was_continued())
        return;
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}

static void pass_on(Child *child, const siginfo_t *info)
{
    int number = info->si_signo;
    gboolean is_our_own = info->si_code == SI_USER && info->si_pid == getpid();
    if (!is_our_own && !has_reached_child(child, info))
        kill(child->pid, number);
    if (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT)
        child->end.interrupt = number;
    if (number == SIGTSTP)
        stop_self();
}

static void note_process(pid_t pid, G_GNUC_UNUSED const ProcessStatus *status, gpointer set)
{
    g_hash_table_add(set, GINT_TO_POINTER(pid)); /* NOLINT(performance-no-int-to-ptr) */
}

static GHashTable *living_descendants(void)
{
    GHashTable *set = g_hash_table_new(NULL, NULL);
    descendants_use(getpid(), FALSE, note_process, set);
    return set;
}

void child_limit(Child *child, double limit_s)
{
    child->spared = living_descendants();
    child->overdue_ns = clock_now_ns() + (int64_t)(MIN(limit_s, LONGEST_LIMIT_S) * 1e9);
}

void child_expire(Child *child)
{
    child->overdue_ns = 0;
}

/* Returns whether there was any process to send it to. */
static gboolean signal_tree(const Child *child, int number)
{
    g_autoptr(GHashTable) living = living_descendants();
    GHashTableIter each;
    gboolean is_any = FALSE;
    g_hash_table_iter_init(&each, living);
    for (gpointer pid; g_hash_table_iter_next(&each, &pid, NULL);) {
        if (!g_hash_table_contains(child->spared, pid))
            is_any |= kill(GPOINTER_TO_INT(pid), number) == 0;
    }
    return is_any;
}

void child_end_tree(Child *child)
{
    signal_probe_stop(&child->probe);
    child->probe = (SignalProbe){0};
    int64_t kill_ns = clock_now_ns() + GRACE_NS;
    for (int number = SIGTERM; signal_tree(child, number) && clock_now_ns() < kill_ns + GRACE_NS;
         number = clock_now_ns() < kill_ns ? 0 : SIGKILL) {
        g_usleep(2000);
        reap(child);
    }
}

gboolean child_wait(Child *child, int64_t deadline_ns)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns >= child->overdue_ns) {
        if (reap(child))
            return TRUE;
        child_end_tree(child);
        child->end.is_overdue = TRUE;
        child->end.status = child->end.status ? child->end.status : 128 + SIGTERM;
        return TRUE;
    }
    deadline_ns = MIN(deadline_ns, child->overdue_ns);
    if (now_ns >= child->signal_probe_due_ns) {
        signal_probe_start(&child->probe);
        child->signal_probe_due_ns = INT64_MAX;
    }
    int64_t wait_ns = MIN(deadline_ns, child->signal_probe_due_ns) - now_ns;
    struct timespec patience = ns_to_timespec(CLAMP(wait_ns, 0, 3600 * NS_PER_S));
    siginfo_t info;
    if (sigtimedwait(&child->handled, &info, &patience) < 0) {
        if (errno == EAGAIN)
            child->awake_ns = now_ns;
        return FALSE;
    }
    if (info.si_signo == SIGCHLD) {
        gboolean has_ended = reap(child);
        if (has_ended && was_continued())
            child->end.unseen_s = ns_to_s(clock_now_ns() - child->awake_ns);
        return has_ended;
    }
    pass_on(child, &info);
    return FALSE;
}

ChildEnd child_end(const Child *child)
{
    return child->end;
}
