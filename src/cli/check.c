/* joulery check: tries this machine's sensors, idle and under load. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "job/calibrate/stress.h"
#include "job/check/channel_check.h"
#include "job/check/check_results.h"
#include "job/check/cuda_load.h"
#include "job/check/nvml_check.h"

static const Usage USAGE = {
    .name = "check",
    .description =
        "Checks this machine's power sensors, first idle and then with every CPU and NVIDIA GPU\n"
        "busy. It changes no setting, and takes a few seconds. Run it on a quiet machine, as a\n"
        "user who may read the sensors. The exit status is 0 if every check passed, 1 if any\n"
        "failed, and 2 if no sensor can be read.",
    .examples = "  joulery check\n"
                "  joulery check --load './solver big.in'\n",
};

static void own_process_group(G_GNUC_UNUSED gpointer data)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* The run comes first, so that the power has settled by the time of the survey. */
static json_t *check_under_load(json_t *idle, NvmlCheck *nvml, json_t *results, GError **error)
{
    g_autoptr(GError) no_cuda = NULL;
    g_autoptr(CudaLoad) cuda = nvml ? cuda_load_start(&no_cuda) : NULL;
    if (no_cuda)
        printf("The GPUs get no load of their own: %s.\n\n", no_cuda->message);
    json_t *busy = channel_check_run(results, error) ? channel_check_survey(NULL, error) : NULL;
    if (!busy)
        return NULL;
    channel_check_add_perf(busy);
    channel_check_compare(idle, busy, results);
    if (nvml)
        nvml_check_watch(nvml, cuda != NULL, results);
    return busy;
}

int main(int argc, char **argv)
{
    g_autofree char *command = NULL;
    const GOptionEntry entries[] = {{"load", 0, 0, G_OPTION_ARG_FILENAME, &command,
                                     "Load the CPUs with this shell command", "COMMAND"},
                                    {NULL}};
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&USAGE, entries, &argc, &argv, &error))
        return cli_fail(error);

    g_autoptr(NvmlCheck) nvml = nvml_check_start();
    g_autoptr(json_t) idle = channel_check_survey(NULL, &error), results = json_object();
    if (!idle)
        return cli_fail(error);
    if (!channel_check_has_sensor(idle)) {
        puts("No sensor can be read, so nothing was checked. 'joulery sensors' says why.");
        return JOULERY_ERROR_INPUT;
    }

    GPid load = 0;
    Stress *stress = command ? NULL : stress_start(STRESS_CPU, 1, -1);
    if (command &&
        !g_spawn_async(NULL, (char *[]){"/bin/sh", "-c", command, NULL}, NULL,
                       G_SPAWN_DO_NOT_REAP_CHILD, own_process_group, NULL, &load, &error))
        return cli_fail(error);
    g_autoptr(json_t) busy = check_under_load(idle, nvml, results, &error);
    if (stress) {
        stress_stop(stress);
    } else {
        kill(-load, SIGKILL);
        waitpid(load, NULL, 0);
    }
    if (!busy)
        return cli_fail(error);

    channel_check_print(idle, busy, stdout);
    if (nvml)
        nvml_check_print(nvml, stdout);
    return check_results_print(results, stdout) ? cli_done() : JOULERY_ERROR_FAILED;
}
