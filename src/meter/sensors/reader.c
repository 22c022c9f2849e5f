#include "meter/sensors/reader.h"

#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "meter/counter.h"
#include "meter/sensors/thread.h"

#define CLOSE_TIMEOUT_US (20 * G_TIME_SPAN_MILLISECOND)
#define THREAD_PERIOD_NS (20 * NS_PER_MS)
#define FAST_STREAM_NS (100 * NS_PER_MS)

/* Nothing empties the queue between runs, and a collector may flood it. */
#define QUEUE_LIMIT 65536

#define UNDECLARED G_MAXUINT

typedef struct {
    guint channel; /* its index among all */
    guint index;   /* as the source declared it */
    int64_t period_ns, due_ns;
    const Gpu *gpu; /* that it measures, or NULL */
    int64_t use_due_ns;
    int busy_percent; /* of that GPU */
} ReadSchedule;

typedef struct {
    guint channel;
    Reading reading;
} QueuedReading;

struct ReadingQueue {
    SourceReader *reader;
};

struct SourceReader {
    const Source *source;
    gpointer state;
    Discovery discovery;
    GArray *predicted; /* used instead of its own channels if it was slow to open; or NULL */
    guint first, n_channels;
    GArray *schedules;
    int64_t longest_period_ns;

    GThread *thread;
    int stop_fd;
    GMutex lock; /* guards what follows, and `schedules` until `is_reading` */
    GCond changed;
    gboolean is_open, is_reading, is_stopping, has_stopped;
    guint n_requested, n_answered;
    int64_t wanted_ns; /* of a stream: the time that a reading must reach to answer a request */
    GArray *queued, *spare_queued;
    const char *problem, *reported_problem;
    gboolean has_failed;
};

/* A reading counts as due a little early, so that it does not slip by a whole sample. */
static gboolean take_if_due(ReadSchedule *schedule, int64_t now_ns, gboolean all)
{
    if (!all && now_ns < schedule->due_ns - schedule->period_ns / 16)
        return FALSE;
    schedule->due_ns = now_ns + schedule->period_ns;
    return TRUE;
}

static void push(SourceReader *reader, const QueuedReading *item)
{
    g_mutex_lock(&reader->lock);
    if (reader->queued->len >= QUEUE_LIMIT)
        g_array_remove_range(reader->queued, 0, QUEUE_LIMIT / 2);
    g_array_append_val(reader->queued, *item);
    if (reader->source->stream && reader->n_answered != reader->n_requested &&
        item->reading.time_ns >= reader->wanted_ns) {
        reader->n_answered = reader->n_requested;
        g_cond_broadcast(&reader->changed);
    }
    g_mutex_unlock(&reader->lock);
}

void reading_queue_push(ReadingQueue *queue, guint index, const Reading *reading)
{
    if (index < queue->reader->n_channels)
        push(queue->reader, &(QueuedReading){queue->reader->first + index, *reading});
}

void reading_queue_set_problem(ReadingQueue *queue, const char *problem)
{
    g_mutex_lock(&queue->reader->lock);
    queue->reader->problem = problem;
    g_mutex_unlock(&queue->reader->lock);
}

/* AMD's driver gives the load in a file. Other vendors' sources note it as they read. */
static void add_gpu_state(Sysroot *root, ReadSchedule *schedule, Reading *reading)
{
    const Gpu *gpu = schedule->gpu;
    if (gpu->vendor != GPU_AMD) {
        schedule->busy_percent = g_atomic_int_get(&gpu->busy_percent);
    } else if (reading->time_ns >= schedule->use_due_ns) {
        schedule->use_due_ns = reading->time_ns + GPU_USE_PERIOD_NS;
        schedule->busy_percent = (int)sysroot_read_number(root, "%s/gpu_busy_percent", gpu->folder);
    }
    reading->has_load = schedule->busy_percent >= 0;
    reading->load = MIN(schedule->busy_percent, 100) / 100.0;
    reading->rated_w = g_atomic_int_get(&gpu->most_limit_w);
}

static int64_t read_on_thread(SourceReader *reader, gboolean all)
{
    int64_t next_ns = INT64_MAX;
    for (guint i = 0; i < reader->schedules->len; i++) {
        ReadSchedule *schedule = &g_array_index(reader->schedules, ReadSchedule, i);
        QueuedReading item = {schedule->channel, {.time_ns = clock_now_ns()}};
        if (take_if_due(schedule, item.reading.time_ns, all) && schedule->index != UNDECLARED &&
            reader->source->read(reader->state, schedule->index, &item.reading)) {
            if (schedule->gpu)
                add_gpu_state(reader->discovery.root, schedule, &item.reading);
            push(reader, &item);
        }
        next_ns = MIN(next_ns, schedule->due_ns);
    }
    return next_ns;
}

/* Matches each predicted channel with one that the source has now declared. */
static void match_predicted(SourceReader *reader)
{
    const GArray *declared = reader->discovery.channels;
    g_autofree gboolean *is_taken = g_new0(gboolean, declared->len + 1);
    for (guint i = 0; i < reader->schedules->len; i++) {
        ReadSchedule *schedule = &g_array_index(reader->schedules, ReadSchedule, i);
        const Channel *wanted = channel_at(reader->predicted, schedule->index);
        schedule->index = UNDECLARED;
        for (guint j = 0; j < declared->len && schedule->index == UNDECLARED; j++) {
            const Channel *channel = channel_at(declared, j);
            if (is_taken[j] || channel->denied || channel->kind != wanted->kind ||
                strcmp(channel->part, wanted->part) != 0)
                continue;
            is_taken[j] = TRUE;
            schedule->index = j;
        }
    }
}

/* These two are called, and return, with the lock held. */
static void poll_until_stopped(SourceReader *reader)
{
    while (!reader->is_stopping) {
        guint request = reader->n_requested;
        g_mutex_unlock(&reader->lock);
        int64_t next_ns = read_on_thread(reader, request != reader->n_answered);
        int64_t wait_us = CLAMP(next_ns - clock_now_ns(), 0, 60 * NS_PER_S) / NS_PER_US;
        g_mutex_lock(&reader->lock);
        if (reader->n_answered != request)
            g_cond_broadcast(&reader->changed);
        reader->n_answered = request;
        if (reader->n_requested == request && !reader->is_stopping)
            g_cond_wait_until(&reader->changed, &reader->lock, g_get_monotonic_time() + wait_us);
    }
}

static void stream_until_stopped(SourceReader *reader)
{
    g_mutex_unlock(&reader->lock);
    const char *cause =
        reader->source->stream(reader->state, &(ReadingQueue){reader}, reader->stop_fd);
    g_mutex_lock(&reader->lock);
    reader->problem = cause;
    reader->has_failed = cause != NULL;
    reader->is_reading = FALSE;
    g_cond_broadcast(&reader->changed);
}

static gpointer serve(gpointer data)
{
    SourceReader *reader = data;
    gpointer state = reader->source->open(&reader->discovery);

    g_mutex_lock(&reader->lock);
    reader->state = state;
    reader->is_open = TRUE;
    g_cond_broadcast(&reader->changed);
    while (!reader->schedules && !reader->is_stopping)
        g_cond_wait(&reader->changed, &reader->lock);

    if (!reader->is_stopping && reader->schedules->len > 0) {
        if (reader->predicted)
            match_predicted(reader);
        reader->problem = NULL;
        reader->is_reading = TRUE;
        (reader->source->stream ? stream_until_stopped : poll_until_stopped)(reader);
    }
    g_mutex_unlock(&reader->lock);

    reader->source->close(state);
    g_mutex_lock(&reader->lock);
    reader->has_stopped = TRUE;
    g_cond_broadcast(&reader->changed);
    g_mutex_unlock(&reader->lock);
    return NULL;
}

static gboolean await_flag(SourceReader *reader, const gboolean *flag, int64_t deadline_us)
{
    g_mutex_lock(&reader->lock);
    while (!*flag && g_cond_wait_until(&reader->changed, &reader->lock, deadline_us))
        continue;
    gboolean is_set = *flag;
    g_mutex_unlock(&reader->lock);
    return is_set;
}

SourceReader *reader_open(const Source *source, const Discovery *discovery)
{
    if (source->is_present && !source->is_present(discovery))
        return NULL;
    SourceReader *reader = g_new0(SourceReader, 1);
    reader->source = source;
    reader->stop_fd = source->stream ? eventfd(0, EFD_CLOEXEC) : -1;
    reader->queued = g_array_new(FALSE, FALSE, sizeof(QueuedReading));
    reader->spare_queued = g_array_new(FALSE, FALSE, sizeof(QueuedReading));
    reader->discovery = *discovery;
    reader->discovery.stop_fd = reader->stop_fd;
    reader->discovery.channels = channels_new();
    reader->discovery.earlier =
        g_array_append_vals(channels_new(), discovery->earlier->data, discovery->earlier->len);

    if (source->blocks) {
        reader->thread = thread_start(source->name, serve, reader);
        reader->has_stopped = !reader->thread;
    } else {
        reader->state = source->open(&reader->discovery);
    }
    return reader;
}

static void predict(SourceReader *reader)
{
    Discovery guess = reader->discovery;
    guess.channels = channels_new();
    guess.is_predicting = TRUE;
    if (reader->source->predict)
        reader->source->predict(&guess);
    else
        discovery_add_failure(&guess, guess.instance ? guess.instance : reader->source->name,
                              "it did not answer in time",
                              "raise 'patience' under [sensors] in joulery.conf");
    g_mutex_lock(&reader->lock);
    reader->predicted = guess.channels;
    reader->problem = "its driver did not answer";
    g_mutex_unlock(&reader->lock);
}

void reader_declare(SourceReader *reader, GArray *channels, int64_t deadline_us)
{
    if (reader->source->blocks && !await_flag(reader, &reader->is_open, deadline_us))
        predict(reader);
    const GArray *own = reader->predicted ? reader->predicted : reader->discovery.channels;
    reader->first = channels->len;
    reader->n_channels = own->len;
    for (guint i = 0; i < own->len; i++) {
        Channel channel = *channel_at(own, i);
        channel.source = channel.source ? channel.source : reader->source->name;
        channel.is_streamed |= reader->source->stream != NULL;
        g_array_append_val(channels, channel);
    }
}

gboolean reader_close(SourceReader *reader)
{
    if (reader->source->blocks) {
        g_mutex_lock(&reader->lock);
        reader->is_stopping = TRUE;
        g_cond_broadcast(&reader->changed);
        g_mutex_unlock(&reader->lock);
        if (reader->stop_fd >= 0)
            eventfd_write(reader->stop_fd, 1);
        if (!await_flag(reader, &reader->has_stopped, g_get_monotonic_time() + CLOSE_TIMEOUT_US))
            return FALSE;
        g_clear_pointer(&reader->thread, g_thread_join);
    } else {
        reader->source->close(reader->state);
    }
    if (reader->stop_fd >= 0)
        close(reader->stop_fd);
    g_clear_pointer(&reader->schedules, g_array_unref);
    g_clear_pointer(&reader->predicted, g_array_unref);
    g_array_unref(reader->queued);
    g_array_unref(reader->spare_queued);
    g_array_unref(reader->discovery.channels);
    g_array_unref((GArray *)reader->discovery.earlier);
    g_free(reader);
    return TRUE;
}

void reader_begin(SourceReader *reader, const GArray *channels)
{
    GArray *schedules = g_array_new(FALSE, FALSE, sizeof(ReadSchedule));
    gboolean blocks = reader->source->blocks;
    reader->longest_period_ns = INT64_MAX;
    for (guint i = 0; i < reader->n_channels; i++) {
        const Channel *channel = channel_at(channels, reader->first + i);
        if (channel->denied || channel->role == ROLE_UNUSED)
            continue;
        ReadSchedule schedule = {.channel = reader->first + i,
                                 .index = i,
                                 .gpu = gpus_of_part(reader->discovery.gpus, channel->part),
                                 .period_ns =
                                     MAX(channel->period_ns, blocks ? THREAD_PERIOD_NS : 0)};
        g_array_append_val(schedules, schedule);
        /* Power must be sampled all along. A counter loses nothing while its wraps are seen. */
        int64_t longest_ns =
            channel->kind == CHANNEL_POWER ? channel->period_ns : counter_safe_period_ns(channel);
        if (!blocks)
            reader->longest_period_ns = MIN(reader->longest_period_ns, longest_ns);
    }
    g_mutex_lock(&reader->lock);
    reader->schedules = schedules;
    reader->is_reading = reader->is_open && !reader->predicted && schedules->len > 0;
    g_cond_broadcast(&reader->changed);
    g_mutex_unlock(&reader->lock);
}

int64_t reader_longest_period_ns(const SourceReader *reader)
{
    return reader->longest_period_ns;
}

void reader_sample(SourceReader *reader, Meter *meter, int64_t now_ns, gboolean all)
{
    for (guint i = 0; !reader->source->blocks && i < reader->schedules->len; i++) {
        ReadSchedule *schedule = &g_array_index(reader->schedules, ReadSchedule, i);
        Reading reading = {.time_ns = now_ns};
        if (take_if_due(schedule, now_ns, all) &&
            reader->source->read(reader->state, schedule->index, &reading))
            meter_feed(meter, (int)schedule->channel, &reading);
    }
}

static gboolean is_fast_stream(const SourceReader *reader)
{
    return channel_at(reader->discovery.channels, 0)->refresh_ns <= FAST_STREAM_NS;
}

void reader_request(SourceReader *reader, gboolean is_end)
{
    if (!reader->thread)
        return;
    g_mutex_lock(&reader->lock);
    reader->reported_problem = NULL;
    if (reader->is_reading && (!reader->source->stream || (is_end && is_fast_stream(reader)))) {
        reader->n_requested++;
        reader->wanted_ns = clock_now_ns();
        g_cond_broadcast(&reader->changed);
    }
    g_mutex_unlock(&reader->lock);
}

void reader_await(SourceReader *reader, int64_t deadline_us)
{
    if (!reader->thread)
        return;
    g_mutex_lock(&reader->lock);
    while (reader->is_reading && reader->n_answered != reader->n_requested &&
           g_cond_wait_until(&reader->changed, &reader->lock, deadline_us))
        continue;
    if (reader->source->stream)
        reader->n_answered = reader->n_requested;
    g_mutex_unlock(&reader->lock);
}

void reader_drain(SourceReader *reader, Meter *meter, int64_t latest_ns)
{
    if (!reader->thread)
        return;
    g_mutex_lock(&reader->lock);
    GArray *queued = reader->queued;
    reader->queued = reader->spare_queued;
    reader->spare_queued = queued;
    const char *problem = reader->problem;
    gboolean has_failed = reader->has_failed;
    g_mutex_unlock(&reader->lock);

    for (guint i = 0; i < queued->len; i++) {
        QueuedReading *item = &g_array_index(queued, QueuedReading, i);
        if (!reader->source->stream)
            item->reading.time_ns = MIN(item->reading.time_ns, latest_ns);
        meter_feed(meter, (int)item->channel, &item->reading);
    }
    g_array_set_size(queued, 0);

    for (guint i = 0; (has_failed || problem != reader->reported_problem) && i < reader->n_channels;
         i++)
        meter_note_problem(meter, (int)(reader->first + i), problem, has_failed);
    reader->reported_problem = problem;
}

void reader_share(SourceReader *reader, const MeasuredJob *measured_job, double *weights)
{
    if (!reader->source->share)
        return;
    g_mutex_lock(&reader->lock);
    gboolean is_ready = !reader->source->blocks || reader->is_reading;
    g_mutex_unlock(&reader->lock);
    for (guint i = 0; is_ready && i < reader->schedules->len; i++) {
        const ReadSchedule *schedule = &g_array_index(reader->schedules, ReadSchedule, i);
        double share = schedule->index == UNDECLARED
                           ? -1
                           : reader->source->share(reader->state, schedule->index, measured_job);
        if (share >= 0)
            weights[schedule->channel] = share;
    }
}
