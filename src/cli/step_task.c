/* Not a command: the task that `joulery run` starts on an allocation's nodes, in an overlapping
 * step.
 *
 * As "meter", or "cores" for --per-core, it records its node's part of the run. As "clock" it only
 * keeps a step with
 * --cpu-freq alive, and reports what that did.
 */
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/cli.h"
#include "job/recorder.h"
#include "job/slurm/cpu_freq.h"

#define CLOCK_CHECK_NS (200 * NS_PER_MS)

/* Ignores the signals that Slurm sends to all of a job's steps, which are meant for the user's.
 * Returns a descriptor that becomes readable when Slurm ends the job. */
static int take_signals(void)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

/* FALSE at the deadline. The message is NULL after SIGTERM, or at the end of the input. */
static gboolean receive(int stop, int64_t deadline_ns, json_t **message)
{
    struct pollfd fds[] = {{STDIN_FILENO, POLLIN}, {stop, POLLIN}};
    struct timespec patience = ns_to_timespec(MAX(0, deadline_ns - clock_now_ns()));
    if (ppoll(fds, G_N_ELEMENTS(fds), &patience, NULL) <= 0)
        return FALSE;
    *message = fds[0].revents ? json_loadfd(STDIN_FILENO, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    return TRUE;
}

static void hold_clock(Sysroot *root, int stop)
{
    cpu_set_t cpus = {0};
    sched_getaffinity(0, sizeof cpus, &cpus);
    int watched = sched_getcpu();
    double mhz = slurm_clock_read_mhz(root, watched);
    gboolean is_everywhere = TRUE, is_disturbed = FALSE;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        is_everywhere &= !CPU_ISSET(cpu, &cpus) || slurm_clock_read_mhz(root, cpu) > 0;
    dprintf(STDOUT_FILENO, "ready %.3f\n", is_everywhere ? mhz : 0);

    g_autoptr(json_t) end = NULL;
    while (!receive(stop, clock_now_ns() + CLOCK_CHECK_NS, &end))
        is_disturbed |= slurm_clock_read_mhz(root, watched) != mhz;
    if (is_disturbed)
        puts("news");
}

/* The settings that jouleryd holds on the first node, to be requested on this node too. */
static Settings leased_settings(const json_t *described)
{
    Settings settings = {0};
    for (Control control = 0; control < N_CONTROLS; control++) {
        const json_t *setting = json_object_get(described, CONTROLS[control].key);
        if (!json_object_get(setting, "by"))
            settings.values[control] = control_from_json(json_object_get(setting, "requested"));
    }
    return settings;
}

static void meter_node(Sensors *sensors, const json_t *request, int stop)
{
    g_auto(GStrv) command = json_to_strv(json_object_get(request, "command"));
    json_t *labels = json_object_get(request, "labels");
    JobOptions options = {.command = command,
                          .store = json_get_string(request, "store", NULL),
                          .rate_hz = json_get_number(request, "rate_hz"),
                          .labels = labels,
                          .job_settings.settings =
                              leased_settings(json_object_get(labels, "settings"))};
    Launch launch = {0};
    g_strlcpy(launch.key, json_get_string(request, "key", ""), sizeof launch.key);

    /* All that the job does here is measured, as it would be around an srun. */
    g_autoptr(JobUsage) usage = job_usage_new(sensors, (char *[]){"srun", NULL}, FALSE);
    g_autoptr(Recorder) recorder = recorder_new(sensors, &options, usage, &launch);
    json_t *record = recorder_recording(recorder)->record;
    job_usage_add_root(usage, getpid(), json_object_get(record, "environment"));
    recorder_start(recorder);
    RunWriter *writer = recorder_recording(recorder)->writer;
    const char *refusal = json_get_string(recorder_handout(recorder), "refusal", NULL);
    if (refusal)
        run_writer_flag(writer, FLAG_SETTING_LOST, refusal);

    g_autoptr(json_t) end = NULL;
    while (!receive(stop, recorder_due_ns(recorder), &end))
        recorder_tick(recorder);
    /* A command that could not be started leaves no run. */
    if (end && !json_object_get(end, "exit_status"))
        return;
    if (!end)
        run_writer_flag(writer, FLAG_NODES_CUT, "Slurm ended the nodes' meters before the command");
    recorder_finish(recorder, end ? (int)json_get_number(end, "exit_status") : -1);
}

int main(int argc, char **argv)
{
    int stop = take_signals();
    g_autoptr(GError) error = NULL;
    Sysroot *root = argc == 2 ? sysroot_new(NULL, &error) : NULL;
    if (argc != 2)
        error_input(&error, "this helper is for 'joulery run' in a Slurm allocation");
    if (!root)
        return cli_fail(error);
    if (strcmp(argv[1], "clock") == 0) {
        hold_clock(root, stop);
        sysroot_free(root);
        return 0;
    }

    g_autoptr(Sensors) sensors =
        sensors_open(root, strcmp(argv[1], "cores") == 0 ? SENSORS_PER_CORE : 0);
    dprintf(STDOUT_FILENO, "ready 0\n");
    g_autoptr(json_t) request = NULL;
    if (receive(stop, INT64_MAX, &request) && json_object_get(request, "key"))
        meter_node(sensors, request, stop);
    return 0;
}
