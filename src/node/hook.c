#include "node/hook.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/error.h"
#include "base/protocol/client.h"
#include "meter/sensors/gpus.h"
#include "node/config.h"
#include "node/grant.h"

/* Longer than any lease, and than any sensible safe-period. */
#define START_TIMEOUT_S 1200
#define REPLY_TIMEOUT_S 10

static const char *first_set(const char *const *names)
{
    while (*names && !g_getenv(*names))
        names++;
    return *names;
}

static void copy_variable(char *field, size_t size, const char *const *names)
{
    const char *name = first_set(names);
    if (name && !*field && strlen(g_getenv(name)) < size)
        g_strlcpy(field, g_getenv(name), size);
}

/* A GPU's number means another GPU to the daemon, which sees them all, so addresses are sent. */
static void name_gpus(Request *request)
{
    g_autoptr(Sysroot) root = sysroot_new(daemon_usual_sysroot(), NULL);
    g_autoptr(GPtrArray) gpus = root ? gpus_list(root) : g_ptr_array_new();
    g_autofree char *given = gpus_name_given(gpus, environ, TRUE);
    g_strlcpy(request->gpus, given, sizeof request->gpus);
    request->has_gpus = *request->gpus != '\0';
}

void hook_read_environment(Request *request)
{
    JobFields *job = &request->job;
    copy_variable(job->id, sizeof job->id,
                  (const char *[]){"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "JOB_ID", NULL});
    copy_variable(job->energy_options, sizeof job->energy_options,
                  (const char *[]){"SPANK_JOULERY", NULL});
    copy_variable(job->nodes, sizeof job->nodes,
                  (const char *[]){"SLURM_JOB_NODELIST", "SLURM_NODELIST", NULL});
    name_gpus(request);

    /* In Grid Engine and LSF, all tasks of an array have the same job id. */
    const char *task = first_set((const char *[]){"SGE_TASK_ID", "LSB_JOBINDEX", NULL});
    size_t length = strlen(job->id);
    if (task && environment_number(task, 0) > 0)
        g_snprintf(job->id + length, sizeof job->id - length, "_%d", environment_number(task, 0));

    const char *slots = first_set((const char *[]){"NSLOTS", "NCPUS", "LSB_DJOB_NUMPROC", NULL});
    if (job->n_cpus == 0 && !g_getenv("SLURM_JOB_ID"))
        job->n_cpus = slots ? (uint32_t)environment_number(slots, 0) : REQUEST_MAX_CPUS;
}

static double idle_until_s(const char *sysroot)
{
    g_autoptr(Config) config = config_load(sysroot, CONFIG_SITE, NULL);
    DaemonConfig rules;
    return config && daemon_config_read(&rules, config, NULL) && rules.is_in_cluster
               ? grant_idle_until_s(rules.state_folder)
               : 0;
}

json_t *hook_send(const Request *request, GError **error)
{
    const char *sysroot = daemon_usual_sysroot();
    gboolean is_start = request->type == REQUEST_JOB_START;
    int daemon = daemon_connect(sysroot);
    double until_s = daemon < 0 && is_start ? idle_until_s(sysroot) : 0;
    while (daemon < 0 && (double)g_get_real_time() / 1e6 < until_s) {
        g_usleep(100 * G_TIME_SPAN_MILLISECOND);
        daemon = daemon_connect(sysroot);
    }
    if (daemon < 0) {
        error_failed(error, "jouleryd is not running here, so job %s is not measured on this node",
                     request->job.id);
        return NULL;
    }
    struct timeval timeout = {is_start ? START_TIMEOUT_S : REPLY_TIMEOUT_S};
    setsockopt(daemon, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    /* A step waits only where the clock must be given up before Slurm sets it. */
    gboolean skips_reply = request->type == REQUEST_STEP_START && !request->job.sets_clock &&
                           send(daemon, request, sizeof *request, MSG_NOSIGNAL) > 0;
    json_t *reply = skips_reply ? json_object() : daemon_ask(daemon, request, error);
    close(daemon);
    return reply;
}
