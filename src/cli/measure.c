/* Not a command: the meter that Python's joulery.measure() starts for its own process.
 *
 * It prints the folder for joulery_attach, measures its parent until a byte or the end arrives on
 * standard input, and prints the summary. Its arguments are stored as the run's command.
 */
#include <poll.h>
#include <unistd.h>

#include "cli/cli.h"
#include "job/recorder.h"
#include "runs/store/store.h"
#include "runs/store/summary.h"

static gboolean wait_for_input(int64_t deadline_ns)
{
    struct timespec patience = ns_to_timespec(MAX(0, deadline_ns - clock_now_ns()));
    return ppoll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, &patience, NULL) > 0;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    Sysroot *root = argc > 1 ? sysroot_new(NULL, &error) : NULL;
    if (argc < 2)
        error_input(&error, "this helper is for Python's joulery.measure()");
    if (!root)
        return cli_fail(error);

    g_autofree char *store = store_locate(NULL);
    g_autoptr(json_t) labels = json_object();
    JobOptions options = {.command = argv + 1, .store = store, .labels = labels};
    g_autoptr(Sensors) sensors = sensors_open(root, FALSE);
    g_autoptr(JobUsage) usage = job_usage_new(sensors, options.command, FALSE);
    g_autoptr(Recorder) recorder = recorder_new(sensors, &options, usage, NULL);
    job_usage_add_process(usage, getppid(),
                          json_object_get(recorder_recording(recorder)->record, "environment"));
    recorder_start(recorder);
    puts(json_get_string(recorder_handout(recorder), "probes", ""));
    fflush(stdout);
    while (!wait_for_input(recorder_due_ns(recorder)))
        recorder_tick(recorder);

    g_autoptr(json_t) records = json_pack("[O]", recorder_finish(recorder, 0));
    g_autoptr(json_t) summary = summary_merge(records);
    g_clear_pointer(&recorder, recorder_free); /* before a write that may raise SIGPIPE */
    return cli_print_json(summary);
}
