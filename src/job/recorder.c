#include "job/recorder.h"

#include "base/environment.h"
#include "runs/store/record.h"
#include "runs/store/sampling.h"

/* A job that ends before the first flush has its files written once. */
#define FIRST_FLUSH_NS (100 * NS_PER_MS)
#define FLUSH_PERIOD_NS (500 * NS_PER_MS)

/* A tick that is later than this means that the meter was stopped, or the machine asleep. */
#define PAUSE_NS (500 * NS_PER_MS)

/* The job's processes are counted at every other flush, and less often where there are so many
 * that it would take more than 1/500 of a CPU. */
#define COUNT_PERIOD_NS (3 * FLUSH_PERIOD_NS / 2)
#define COUNTING_BUDGET 500

struct Recorder {
    Recording recording;
    JobUsage *usage;
    RunPlace place;
    json_t *handout;
    GPtrArray *observer_states;
    int64_t due_ns, row_due_ns, flush_due_ns, count_due_ns;
    int64_t sensors_period_ns;
    int64_t asleep_ns; /* since boot */
};

#define FOR_EACH_OBSERVER(recorder, function, ...)                                                 \
    for (guint i = 0; OBSERVERS[i]; i++) {                                                         \
        if (OBSERVERS[i]->function)                                                                \
            OBSERVERS[i]->function((recorder)->observer_states->pdata[i], ##__VA_ARGS__);          \
    }

/* Counting events for regions reads every rank's counters continually, so a parallel launch does
 * it only on request. */
static const char *counters_wanted(const Recording *recording, const Launch *launch)
{
    const JobOptions *options = recording->options;
    if (options->counters)
        return options->counters;
    if ((options->openmp || options->mpi) && !(launch && launch->world_size > 1))
        return COUNTERS_FOR_REGIONS;
    gboolean is_tagged = json_object_get(recording->record, "tag") != NULL;
    return is_tagged && pmu_is_present(recording->sensors->root) ? COUNTERS_FOR_TAGS : NULL;
}

Recorder *recorder_new(Sensors *sensors, const JobOptions *options, JobUsage *usage,
                       const Launch *launch)
{
    json_t *record = record_new(launch_node_name(), options->command, 0);
    Recorder *recorder = g_new(Recorder, 1);
    *recorder = (Recorder){
        .recording = {.options = options,
                      .sensors = sensors,
                      .record = record,
                      .pids = usage ? job_usage_pids(usage) : NULL},
        .usage = usage,
        .place = {.store = options->store,
                  .launch = launch ? launch->key : NULL,
                  .rank = launch ? launch->rank : 0,
                  .job_id = launch_job_id(),
                  .is_reusable = !usage},
        .handout = json_object(),
        .observer_states = g_ptr_array_new(),
        .sensors_period_ns = sensors_longest_period_ns(sensors),
    };

    json_object_update(record, options->labels);
    json_object_set_new(record, "job_id", json_string(launch_job_id()));
    json_object_set_new(record, "environment", environment_select());
    if (options->rate_hz > 0)
        json_object_set_new(record, "rate_hz", json_real(options->rate_hz));
    sensors_describe_machine(sensors, record);
    recorder->recording.counters =
        counters_new(sensors->root, counters_wanted(&recorder->recording, launch));

    for (const Observer *const *observer = OBSERVERS; *observer; observer++)
        g_ptr_array_add(
            recorder->observer_states,
            (*observer)->open ? (*observer)->open(&recorder->recording, recorder->handout) : NULL);
    return recorder;
}

void recorder_free(Recorder *recorder)
{
    FOR_EACH_OBSERVER(recorder, close)
    counters_free(recorder->recording.counters);
    g_clear_pointer(&recorder->recording.writer, run_writer_free);
    g_clear_pointer(&recorder->recording.meter, meter_free);
    json_decref(recorder->recording.record);
    json_decref(recorder->handout);
    g_ptr_array_unref(recorder->observer_states);
    g_free(recorder);
}

json_t *recorder_handout(const Recorder *recorder)
{
    return recorder->handout;
}

const Recording *recorder_recording(const Recorder *recorder)
{
    return &recorder->recording;
}

/* Samples keep to a fixed schedule, which restarts if the meter has fallen behind. */
static int64_t next_due_ns(int64_t due_ns, int64_t period_ns, int64_t now_ns)
{
    return due_ns + period_ns > now_ns ? due_ns + period_ns : now_ns + period_ns;
}

/* Returns whether the sample at `now_ns` is one that the trace keeps. */
static gboolean schedule(Recorder *recorder, int64_t now_ns)
{
    const Recording *recording = &recorder->recording;
    int64_t row_ns =
        sampling_row_period_ns(recording->options->rate_hz, now_ns - recording->start_ns);
    int64_t sample_ns = sampling_sample_period_ns(row_ns, recorder->sensors_period_ns);
    recorder->due_ns = next_due_ns(recorder->due_ns, sample_ns, now_ns);
    if (sample_ns < row_ns && now_ns + sample_ns / 2 < recorder->row_due_ns)
        return FALSE;
    recorder->row_due_ns = next_due_ns(recorder->row_due_ns, row_ns, now_ns);
    return TRUE;
}

void recorder_join(Recorder *recorder, pid_t pid)
{
    counters_join(recorder->recording.counters, pid);
}

void recorder_start(Recorder *recorder)
{
    Recording *recording = &recorder->recording;
    recording->meter = sensors_start(recording->sensors, &recording->start_ns);
    int64_t start_ns = recording->start_ns, now_ns = clock_now_ns();
    recorder->asleep_ns = now_ns - clock_awake_ns();
    json_object_set_new(recording->record, "start_unix_us",
                        json_integer(g_get_real_time() - (now_ns - start_ns) / NS_PER_US));
    json_object_set_new(recording->record, "start_boottime_us", json_integer(start_ns / NS_PER_US));
    recording->writer = run_writer_new(&recorder->place, recording->record, recording->meter,
                                       recording->sensors->channels, start_ns);
    recorder->due_ns = recorder->row_due_ns = start_ns;
    recorder->flush_due_ns = start_ns + FIRST_FLUSH_NS;
    schedule(recorder, start_ns);
    FOR_EACH_OBSERVER(recorder, start, recording)
}

int64_t recorder_due_ns(const Recorder *recorder)
{
    return recorder->due_ns;
}

static void notice_pause(Recorder *recorder, int64_t now_ns)
{
    if (now_ns - recorder->due_ns < PAUSE_NS)
        return;
    int64_t awake_ns = clock_awake_ns();
    int64_t slept_ns = clock_now_ns() - awake_ns - recorder->asleep_ns;
    if (slept_ns < PAUSE_NS / 2)
        slept_ns = 0;
    recorder->asleep_ns += slept_ns;
    meter_resume(recorder->recording.meter, now_ns, slept_ns);
}

static void weigh(Recorder *recorder, int64_t now_ns)
{
    Recording *recording = &recorder->recording;
    job_usage_weigh(recorder->usage, recording->meter, recording->start_ns, now_ns,
                    run_writer_weights(recording->writer));
    job_usage_describe(recorder->usage, recording->record);
    run_writer_set_cpu_time(recording->writer, job_usage_cpu_s(recorder->usage));
}

static void flush(Recorder *recorder, int64_t now_ns)
{
    if (recorder->usage && now_ns >= recorder->count_due_ns) {
        int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        job_usage_count(recorder->usage);
        int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
        recorder->count_due_ns = now_ns + MAX(COUNT_PERIOD_NS, COUNTING_BUDGET * cost_ns);
        weigh(recorder, now_ns);
    }
    FOR_EACH_OBSERVER(recorder, before_flush, &recorder->recording, now_ns)
    run_writer_flush(recorder->recording.writer, now_ns);
    FOR_EACH_OBSERVER(recorder, flush, &recorder->recording, now_ns)
    recorder->flush_due_ns = now_ns + FLUSH_PERIOD_NS;
}

void recorder_tick(Recorder *recorder)
{
    Recording *recording = &recorder->recording;
    int64_t now_ns = clock_now_ns();
    if (now_ns < recorder->due_ns)
        return;
    notice_pause(recorder, now_ns);
    gboolean flushes = now_ns >= recorder->flush_due_ns;
    sensors_sample(recording->sensors, recording->meter, now_ns, flushes);
    run_writer_sample(recording->writer, now_ns, schedule(recorder, now_ns));
    FOR_EACH_OBSERVER(recorder, sample, recording, now_ns)
    if (recorder->usage)
        job_usage_poll(recorder->usage, now_ns);
    if (flushes)
        flush(recorder, now_ns);
}

json_t *recorder_finish(Recorder *recorder, int exit_status)
{
    Recording *recording = &recorder->recording;
    int64_t end_ns = clock_now_ns();
    notice_pause(recorder, end_ns);
    if (recorder->usage)
        job_usage_count(recorder->usage);
    sensors_finish(recording->sensors, recording->meter, end_ns);
    if (recorder->usage)
        weigh(recorder, end_ns);

    run_writer_finish(recording->writer, end_ns);
    json_array_extend(json_object_get(recording->record, "flags"), recording->sensors->flags);
    if (recorder->usage)
        job_usage_flag(recorder->usage, json_object_get(recording->record, "flags"));
    if (exit_status >= 0)
        json_object_set_new(recording->record, "exit_status", json_integer(exit_status));
    FOR_EACH_OBSERVER(recorder, finish, recording)
    run_writer_commit(recording->writer);
    return recording->record;
}
