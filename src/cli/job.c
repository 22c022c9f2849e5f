/* joulery job: a scheduler's hooks. */
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/users.h"
#include "cli/cli.h"
#include "cli/views/summary_view.h"
#include "node/hook.h"
#include "plan/tags/energy_options.h"
#include "runs/store/summary.h"

static const Usage USAGE = {
    .name = "job",
    .operands = "start|stop [JOB]",
    .min_operands = 1,
    .max_operands = 2,
    .description =
        "Has jouleryd meter a job on this node, from the prolog and the epilog of Grid Engine, "
        "PBS\n"
        "or LSF, run as root. Slurm's plugin does this by itself. JOB and its CPUs are taken from\n"
        "the environment unless they are given. 'stop' prints the job's energy.\n\n"
        "So that no job or node suffers for a fault of joulery's, the exit status is 0 unless the\n"
        "command is misspelt or a setting could not be restored.",
    .examples = "  prolog root@/usr/local/bin/joulery job start --user $job_owner\n"
                "  epilog root@/usr/local/bin/joulery job stop\n",
};

typedef struct {
    char *user, *options, *step;
    int cpus, pid, exit_status;
    gboolean sets_clock, is_quiet;
} HookOptions;

static json_t *send_as(RequestType type, Request *request)
{
    g_autoptr(GError) error = NULL;
    request->type = type;
    json_t *reply = hook_send(request, &error);
    if (!reply)
        cli_warn(error->message);
    return reply;
}

static void report(Request *request)
{
    g_autoptr(json_t) reply = send_as(REQUEST_JOB_REPORT, request);
    g_autoptr(json_t) records = json_pack("[O]", json_object_get(reply, "record"));
    g_autoptr(json_t) summary = records ? summary_merge(records) : NULL;
    if (!summary)
        return;
    RunFigures figures = figures_read(summary);
    figures.n_nodes = (int)json_get_number(reply, "nodes");
    if (figures.n_nodes > 0)
        figures.total.job.value_j = json_get_optional(reply, "job_energy_j");
    summary_print_job_line(summary, &figures, stdout);
}

static gboolean stop(Request *request, GError **error)
{
    g_autoptr(json_t) reply = send_as(REQUEST_JOB_STOP, request);
    const char *damage = json_get_string(reply, "damage", NULL);
    return !damage || error_failed(error, "%s", damage);
}

static gboolean describe(Request *request, const HookOptions *choices, const char *id,
                         GError **error)
{
    JobFields *job = &request->job;
    uid_t uid = (uid_t)environment_number("SLURM_JOB_UID", (int)getuid());
    if ((choices->user && !user_find(choices->user, &uid) &&
         !error_input(error, "--user: there is no user '%s'", choices->user)) ||
        (choices->options && !energy_options_check(choices->options, error)))
        return FALSE;
    *job = (JobFields){.uid = uid,
                       .pid = choices->pid,
                       .exit_status = choices->exit_status,
                       .n_cpus = (uint32_t)MAX(choices->cpus, 0),
                       .sets_clock = choices->sets_clock};
    g_strlcpy(job->energy_options, choices->options ? choices->options : "",
              sizeof job->energy_options);
    g_strlcpy(job->step, choices->step ? choices->step : "", sizeof job->step);
    hook_read_environment(request);
    if (id)
        g_strlcpy(job->id, id, sizeof job->id);
    g_strcanon(job->id, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-[]", '_');
    return *job->id || error_input(error, "no scheduler names a job here, so give its id");
}

static gboolean act(const char *verb, Request *request, const HookOptions *choices, GError **error)
{
    if (strcmp(verb, "start") == 0) {
        json_decref(send_as(choices->step ? REQUEST_STEP_START : REQUEST_JOB_START, request));
        return TRUE;
    }
    if (strcmp(verb, "stop") != 0)
        return error_input(error, "job: give 'start' or 'stop', not '%s'", verb);
    if (choices->step)
        json_decref(send_as(REQUEST_STEP_END, request));
    if (!choices->is_quiet)
        report(request);
    return choices->step || stop(request, error);
}

int main(int argc, char **argv)
{
    static HookOptions choices;
    choices = (HookOptions){.pid = getppid(), .exit_status = -1};
    const GOptionEntry entries[] = {
        {"user", 0, 0, G_OPTION_ARG_FILENAME, &choices.user, "The job's owner", "NAME"},
        {"cpus", 0, 0, G_OPTION_ARG_INT, &choices.cpus, "How many of this node's CPUs it has", "N"},
        {"pid", 0, 0, G_OPTION_ARG_INT, &choices.pid,
         "The process that its own descend from (default: our parent)", "PID"},
        {"options", 0, 0, G_OPTION_ARG_FILENAME, &choices.options,
         "Its energy options, like tag=solver,policy=min-energy", "LIST"},
        {"step", 0, 0, G_OPTION_ARG_FILENAME, &choices.step, "Start or stop one step of the job",
         "NAME"},
        {"sets-clock", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &choices.sets_clock},
        {"exit-status", 0, 0, G_OPTION_ARG_INT, &choices.exit_status, "How it ended", "N"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &choices.is_quiet, "Do not print its energy", NULL},
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    Request request = request_new(REQUEST_JOB_START);
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error))
        return cli_fail(error);
    if (strcmp(argv[1], "check") == 0 && argc == 3)
        return energy_options_check(argv[2], &error) ? 0 : cli_fail(error);
    if (!describe(&request, &choices, argv[2], &error) || !act(argv[1], &request, &choices, &error))
        return cli_fail(error);
    return 0;
}
