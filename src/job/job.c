#include "job/job.h"

#include <unistd.h>

#include "job/recorder.h"
#include "regions/tally.h"
#include "store/summary.h"

JobResult job_run(Sensors *sensors, const JobOptions *options, GError **error)
{
    g_autoptr(Child) child = child_new();
    g_autoptr(JobUsage) usage = job_usage_new(sensors, options->command, FALSE);
    g_autoptr(Recorder) recorder = recorder_new(sensors, options, usage, NULL);
    g_auto(GStrv) environment = observers_prepare(options, recorder_handout(recorder), error);
    if (!environment)
        return (JobResult){child_end(child)};

    job_usage_add_root(usage, getpid(),
                       json_object_get(recorder_recording(recorder)->record, "environment"));
    g_autoptr(Tally) tally = tally_start(options->work_pattern, environment);
    recorder_join(recorder, 0);
    recorder_start(recorder);
    if (!child_start(child, options->command, environment, error))
        return (JobResult){child_end(child)};
    while (!child_wait(child, recorder_due_ns(recorder)))
        recorder_tick(recorder);
    g_clear_pointer(&tally, tally_finish);

    g_autoptr(json_t) records =
        json_pack("[O]", recorder_finish(recorder, child_end(child).status));
    return (JobResult){child_end(child), summary_merge(records)};
}
