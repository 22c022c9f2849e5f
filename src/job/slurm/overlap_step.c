#include "job/slurm/overlap_step.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/hostlist.h"
#include "base/install.h"
#include "base/subprocess.h"

#define START_PATIENCE_S 5
#define END_PATIENCE_S 10

/* Before this release, a step with --overlap kept steps without it waiting. */
#define FIRST_OVERLAPPING_RELEASE 22

struct OverlapStep {
    GPid pid;
    int input, output; /* the output is -1 once srun has ended */
    GString *unread;
    guint n_tasks, n_ready;
    double least, most;
    gboolean has_news;
    char *complaint;
};

/* The rest of Slurm's variables would shape this step like the job's own. */
static GStrv plain_environment(void)
{
    static const char *const kept[] = {"SLURM_JOB_ID", "SLURM_CONF", "SLURM_CONF_SERVER",
                                       "SLURM_WORKING_CLUSTER", NULL};
    GStrv environment = g_get_environ();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++) {
        if ((g_str_has_prefix(*name, "SLURM_") || g_str_has_prefix(*name, "SRUN_")) &&
            !g_strv_contains(kept, *name))
            environment = g_environ_unsetenv(environment, *name);
    }
    return environment;
}

static gboolean check_release(GError **error)
{
    g_autofree char *version = subprocess_output((char *[]){"srun", "--version", NULL}, NULL, NULL);
    if (!version)
        return error_failed(error, "there is no srun here");
    return strtol(version + strcspn(version, G_CSET_DIGITS), NULL, 10) >=
               FIRST_OVERLAPPING_RELEASE ||
           error_failed(error, "that takes the srun of Slurm 22.05 or later");
}

/* Moves srun to a process group of its own, so that Ctrl-C reaches only the job. */
static void set_apart(G_GNUC_UNUSED gpointer data)
{
    sigset_t none;
    sigemptyset(&none);
    setsid();
    sigprocmask(SIG_SETMASK, &none, NULL);
    dup2(STDOUT_FILENO, STDERR_FILENO);
}

static void take_line(OverlapStep *step, const char *line)
{
    if (g_str_has_prefix(line, "ready ")) {
        double number = g_ascii_strtod(line + strlen("ready "), NULL);
        step->least = step->n_ready++ ? MIN(step->least, number) : number;
        step->most = MAX(step->most, number);
    } else if (strcmp(line, "news") == 0) {
        step->has_news = TRUE;
    } else if (!step->complaint) {
        step->complaint = g_utf8_make_valid(line, -1);
    }
}

/* Returns FALSE at the deadline, and once srun has ended. */
static gboolean listen_until(OverlapStep *step, int64_t deadline_ns)
{
    char block[4096];
    struct timespec patience = ns_to_timespec(MAX(0, deadline_ns - clock_now_ns()));
    if (step->output < 0 || ppoll(&(struct pollfd){step->output, POLLIN}, 1, &patience, NULL) <= 0)
        return FALSE;
    ssize_t n = read(step->output, block, sizeof block);
    if (n <= 0) {
        close(step->output);
        step->output = -1;
        return FALSE;
    }
    g_string_append_len(step->unread, block, n);
    for (char *end; (end = memchr(step->unread->str, '\n', step->unread->len));) {
        *end = '\0';
        take_line(step, step->unread->str);
        g_string_erase(step->unread, 0, end + 1 - step->unread->str);
    }
    return TRUE;
}

OverlapStep *overlap_step_start(char *const *nodes, const char *option, const char *role,
                                GError **error)
{
    if (!check_release(error))
        return NULL;
    OverlapStep *step = g_new(OverlapStep, 1);
    *step = (OverlapStep){.n_tasks = g_strv_length((GStrv)nodes)};
    g_autofree char *list = hostlist_compress(nodes);
    g_autofree char *count = g_strdup_printf("%u", step->n_tasks);
    g_autofree char *helper = install_path("libexec/joulery", "joulery-step-task");
    g_auto(GStrv) environment = plain_environment();
    const char *command[] = {"srun",       "--overlap",
                             "--mem=0",    "--mpi=none",
                             "--wait=0",   "--kill-on-bad-exit=0",
                             "--chdir=/",  "--job-name=joulery",
                             "--nodes",    count,
                             "--ntasks",   count,
                             "--nodelist", list,
                             "--quiet",    option ? option : "--quiet",
                             helper,       role,
                             NULL};
    if (!g_spawn_async_with_pipes(
            NULL, (char **)command, environment,
            G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, set_apart,
            NULL, &step->pid, &step->input, &step->output, NULL, error)) {
        g_free(step);
        return NULL;
    }
    fcntl(step->input, F_SETFL, O_NONBLOCK);
    step->unread = g_string_new(NULL);

    int64_t deadline_ns = clock_now_ns() + START_PATIENCE_S * NS_PER_S;
    while (step->n_ready < step->n_tasks && listen_until(step, deadline_ns))
        continue;
    if (step->output >= 0)
        return step;
    error_failed(error, "%s", step->complaint ? step->complaint : "srun failed");
    overlap_step_finish(step);
    return NULL;
}

gboolean overlap_step_is_ready(const OverlapStep *step, double *least, double *most)
{
    *least = step->least;
    *most = step->most;
    return step->n_ready == step->n_tasks;
}

void overlap_step_send(OverlapStep *step, json_t *message)
{
    json_dumpfd(message, step->input, JSON_COMPACT);
    json_decref(message);
}

gboolean overlap_step_is_over(OverlapStep *step)
{
    while (listen_until(step, 0))
        continue;
    return step->output < 0;
}

gboolean overlap_step_finish(OverlapStep *step)
{
    close(step->input);
    int64_t deadline_ns = clock_now_ns() + END_PATIENCE_S * NS_PER_S;
    while (listen_until(step, step->n_ready > 0 ? deadline_ns : 0))
        continue;
    /* While srun's output is open, srun has not been reaped, so its process id cannot have been
     * reused. */
    if (step->output >= 0) {
        kill(step->pid, SIGTERM);
        close(step->output);
    }
    waitpid(step->pid, NULL, WNOHANG);
    gboolean has_news = step->has_news;
    g_string_free(step->unread, TRUE);
    g_free(step->complaint);
    g_free(step);
    return has_news;
}
