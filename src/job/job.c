#include "job/job.h"

#include <unistd.h>

#include "base/quantity.h"
#include "job/recorder.h"
#include "job/slurm/allocation.h"
#include "profile/work_counter.h"
#include "runs/store/summary.h"

/* An end that is seen less late than this is not worth a flag. */
#define NOTABLE_DELAY_S 0.25

static gboolean has_used_too_much(const Recording *recording, const JobLimits *limits)
{
    const Accumulator *accumulator = run_writer_accumulator(recording->writer);
    double time_s = ns_to_s(accumulator->latest.time_ns), energy_j = 0;
    for (Component component = 0; component < N_COMPONENTS; component++)
        energy_j += accumulator->job_uj[component] / 1e6;
    return time_s > limits->grace_s &&
           (energy_j > limits->energy_j || energy_j * time_s > limits->edp_j_s);
}

JobResult job_run(Sensors *sensors, const JobOptions *options, GError **error)
{
    g_autoptr(Child) child = child_new();
    g_autoptr(Allocation) allocation = allocation_open(options);
    JobOptions own = *options;
    own.store = allocation_is_elsewhere(allocation) ? NULL : options->store;
    g_autoptr(JobUsage) usage = job_usage_new(sensors, options->command, FALSE);
    g_autoptr(Recorder) recorder =
        recorder_new(sensors, &own, usage, allocation_launch(allocation));
    json_t *record = recorder_recording(recorder)->record;
    g_auto(GStrv) environment = observers_prepare(options, recorder_handout(recorder), error);
    if (!environment)
        return (JobResult){child_end(child)};

    job_usage_add_root(usage, getpid(), json_object_get(record, "environment"));
    g_autoptr(WorkCounter) work_counter = work_counter_start(options->work_pattern, environment);
    recorder_join(recorder, 0);
    if (options->limits)
        child_limit(child, options->limits->time_s);
    recorder_start(recorder);
    allocation_start(allocation, record, recorder_recording(recorder)->writer);
    if (!child_start(child, options->command, environment, error))
        return (JobResult){child_end(child)};
    while (!child_wait(child, recorder_due_ns(recorder))) {
        recorder_tick(recorder);
        if (options->limits && has_used_too_much(recorder_recording(recorder), options->limits))
            child_expire(child);
    }
    if (options->limits)
        child_end_tree(child);
    g_clear_pointer(&work_counter, work_counter_finish);

    if (child_end(child).unseen_s > NOTABLE_DELAY_S) {
        g_autofree char *message = g_strdup_printf(
            "joulery was stopped when the command ended, so the run may be up to %s too long",
            quantity_format(child_end(child).unseen_s, UNIT_S).text);
        run_writer_flag(recorder_recording(recorder)->writer, FLAG_END_UNSEEN, message);
    }
    allocation_stop(allocation, child_end(child).status);
    recorder_finish(recorder, child_end(child).status);
    g_autoptr(json_t) records = allocation_records(allocation, record);
    return (JobResult){child_end(child), summary_merge(records)};
}

JobResult job_run_again(Sensors *sensors, const JobOptions *options, Streams *streams,
                        GError **error)
{
    if (!streams_check_input(error) || !streams_enter(streams, STREAMS_COMMAND, error))
        return (JobResult){{EXIT_OWN_FAILURE}};
    JobResult result = job_run(sensors, options, error);
    streams_leave(streams);
    return result;
}
