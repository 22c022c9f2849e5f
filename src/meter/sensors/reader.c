#include "meter/sensors/reader.h"

#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "meter/counter.h"
#include "meter/sensors/thread.h"

#define CLOSE_PATIENCE_US (20 * G_TIME_SPAN_MILLISECOND)
#define THREAD_PERIOD_NS (20 * NS_PER_MS)
#define FAST_STREAM_NS (100 * NS_PER_MS)

/* Between runs nobody empties an inbox, and a collector may flood it. */
#define INBOX_LIMIT 65536

#define UNDECLARED G_MAXUINT

typedef struct {
    guint channel; /* its index among all */
    guint index;   /* as the source declared it */
    int64_t period_ns, due_ns;
} ReadSchedule;

typedef struct {
    guint channel;
    Reading reading;
} QueuedReading;

struct Inbox {
    SourceReader *reader;
};

struct SourceReader {
    const Source *source;
    gpointer state;
    Discovery discovery;
    GArray *foreseen; /* the channels that were listed in place of its own; else NULL */
    guint first, n_channels;
    GArray *duties;
    int64_t longest_period_ns;

    GThread *thread;
    int stop_fd;
    GMutex lock; /* guards what follows, and `duties` until `is_reading` */
    GCond changed;
    gboolean is_open, is_reading, is_stopping, has_stopped;
    guint n_requested, n_answered;
    int64_t wanted_ns; /* of a stream: the time that a reading must reach to answer a request */
    GArray *letters, *spare_letters;
    const char *trouble, *told_trouble;
    gboolean has_failed;
};

/* A reading counts as due a little early, so that it does not slip by a whole sample. */
static gboolean duty_take(ReadSchedule *duty, int64_t now_ns, gboolean all)
{
    if (!all && now_ns < duty->due_ns - duty->period_ns / 16)
        return FALSE;
    duty->due_ns = now_ns + duty->period_ns;
    return TRUE;
}

static void post(SourceReader *reader, const QueuedReading *letter)
{
    g_mutex_lock(&reader->lock);
    if (reader->letters->len >= INBOX_LIMIT)
        g_array_remove_range(reader->letters, 0, INBOX_LIMIT / 2);
    g_array_append_val(reader->letters, *letter);
    if (reader->source->stream && reader->n_answered != reader->n_requested &&
        letter->reading.time_ns >= reader->wanted_ns) {
        reader->n_answered = reader->n_requested;
        g_cond_broadcast(&reader->changed);
    }
    g_mutex_unlock(&reader->lock);
}

void inbox_post(Inbox *inbox, guint index, const Reading *reading)
{
    if (index < inbox->reader->n_channels)
        post(inbox->reader, &(QueuedReading){inbox->reader->first + index, *reading});
}

void inbox_complain(Inbox *inbox, const char *trouble)
{
    g_mutex_lock(&inbox->reader->lock);
    inbox->reader->trouble = trouble;
    g_mutex_unlock(&inbox->reader->lock);
}

static int64_t read_on_thread(SourceReader *reader, gboolean all)
{
    int64_t next_ns = INT64_MAX;
    for (guint i = 0; i < reader->duties->len; i++) {
        ReadSchedule *duty = &g_array_index(reader->duties, ReadSchedule, i);
        QueuedReading letter = {duty->channel, {.time_ns = clock_now_ns()}};
        if (duty_take(duty, letter.reading.time_ns, all) && duty->index != UNDECLARED &&
            reader->source->read(reader->state, duty->index, &letter.reading))
            post(reader, &letter);
        next_ns = MIN(next_ns, duty->due_ns);
    }
    return next_ns;
}

/* Points each duty at the declared channel that its foreseen one stood for. */
static void match_foreseen(SourceReader *reader)
{
    const GArray *declared = reader->discovery.channels;
    g_autofree gboolean *is_taken = g_new0(gboolean, declared->len + 1);
    for (guint i = 0; i < reader->duties->len; i++) {
        ReadSchedule *duty = &g_array_index(reader->duties, ReadSchedule, i);
        const Channel *wanted = channel_at(reader->foreseen, duty->index);
        duty->index = UNDECLARED;
        for (guint j = 0; j < declared->len && duty->index == UNDECLARED; j++) {
            const Channel *channel = channel_at(declared, j);
            if (is_taken[j] || channel->denied || channel->kind != wanted->kind ||
                strcmp(channel->part, wanted->part) != 0)
                continue;
            is_taken[j] = TRUE;
            duty->index = j;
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
    const char *cause = reader->source->stream(reader->state, &(Inbox){reader}, reader->stop_fd);
    g_mutex_lock(&reader->lock);
    reader->trouble = cause;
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
    while (!reader->duties && !reader->is_stopping)
        g_cond_wait(&reader->changed, &reader->lock);

    if (!reader->is_stopping && reader->duties->len > 0) {
        if (reader->foreseen)
            match_foreseen(reader);
        reader->trouble = NULL;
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

SourceReader *reader_open(const Source *source, const Discovery *site)
{
    if (source->is_present && !source->is_present(site))
        return NULL;
    SourceReader *reader = g_new0(SourceReader, 1);
    reader->source = source;
    reader->stop_fd = source->stream ? eventfd(0, EFD_CLOEXEC) : -1;
    reader->letters = g_array_new(FALSE, FALSE, sizeof(QueuedReading));
    reader->spare_letters = g_array_new(FALSE, FALSE, sizeof(QueuedReading));
    reader->discovery = *site;
    reader->discovery.stop_fd = reader->stop_fd;
    reader->discovery.channels = channels_new();
    reader->discovery.earlier =
        g_array_append_vals(channels_new(), site->earlier->data, site->earlier->len);

    if (source->blocks) {
        reader->thread = thread_start(source->name, serve, reader);
        reader->has_stopped = !reader->thread;
    } else {
        reader->state = source->open(&reader->discovery);
    }
    return reader;
}

static void foresee(SourceReader *reader)
{
    Discovery guess = reader->discovery;
    guess.channels = channels_new();
    guess.is_foreseeing = TRUE;
    if (reader->source->foresee)
        reader->source->foresee(&guess);
    else
        discovery_add_failure(&guess, guess.instance ? guess.instance : reader->source->name,
                              "it did not answer in time",
                              "raise 'patience' under [sensors] in joulery.conf");
    g_mutex_lock(&reader->lock);
    reader->foreseen = guess.channels;
    reader->trouble = "its driver did not answer";
    g_mutex_unlock(&reader->lock);
}

void reader_declare(SourceReader *reader, GArray *channels, int64_t deadline_us)
{
    if (reader->source->blocks && !await_flag(reader, &reader->is_open, deadline_us))
        foresee(reader);
    const GArray *own = reader->foreseen ? reader->foreseen : reader->discovery.channels;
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
        if (!await_flag(reader, &reader->has_stopped, g_get_monotonic_time() + CLOSE_PATIENCE_US))
            return FALSE;
        g_clear_pointer(&reader->thread, g_thread_join);
    } else {
        reader->source->close(reader->state);
    }
    if (reader->stop_fd >= 0)
        close(reader->stop_fd);
    g_clear_pointer(&reader->duties, g_array_unref);
    g_clear_pointer(&reader->foreseen, g_array_unref);
    g_array_unref(reader->letters);
    g_array_unref(reader->spare_letters);
    g_array_unref(reader->discovery.channels);
    g_array_unref((GArray *)reader->discovery.earlier);
    g_free(reader);
    return TRUE;
}

void reader_begin(SourceReader *reader, const GArray *channels)
{
    GArray *duties = g_array_new(FALSE, FALSE, sizeof(ReadSchedule));
    gboolean blocks = reader->source->blocks;
    reader->longest_period_ns = INT64_MAX;
    for (guint i = 0; i < reader->n_channels; i++) {
        const Channel *channel = channel_at(channels, reader->first + i);
        if (channel->denied || channel->role == ROLE_UNUSED)
            continue;
        ReadSchedule duty = {.channel = reader->first + i,
                             .index = i,
                             .period_ns = MAX(channel->period_ns, blocks ? THREAD_PERIOD_NS : 0)};
        g_array_append_val(duties, duty);
        /* Power must be sampled all along. A counter loses nothing while its wraps are seen. */
        int64_t longest_ns =
            channel->kind == CHANNEL_POWER ? channel->period_ns : counter_safe_period_ns(channel);
        if (!blocks)
            reader->longest_period_ns = MIN(reader->longest_period_ns, longest_ns);
    }
    g_mutex_lock(&reader->lock);
    reader->duties = duties;
    reader->is_reading = reader->is_open && !reader->foreseen && duties->len > 0;
    g_cond_broadcast(&reader->changed);
    g_mutex_unlock(&reader->lock);
}

int64_t reader_longest_period_ns(const SourceReader *reader)
{
    return reader->longest_period_ns;
}

void reader_sample(SourceReader *reader, Meter *meter, int64_t now_ns, gboolean all)
{
    for (guint i = 0; !reader->source->blocks && i < reader->duties->len; i++) {
        ReadSchedule *duty = &g_array_index(reader->duties, ReadSchedule, i);
        Reading reading = {.time_ns = now_ns};
        if (duty_take(duty, now_ns, all) &&
            reader->source->read(reader->state, duty->index, &reading))
            meter_feed(meter, (int)duty->channel, &reading);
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
    reader->told_trouble = NULL;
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
    GArray *letters = reader->letters;
    reader->letters = reader->spare_letters;
    reader->spare_letters = letters;
    const char *trouble = reader->trouble;
    gboolean has_failed = reader->has_failed;
    g_mutex_unlock(&reader->lock);

    for (guint i = 0; i < letters->len; i++) {
        QueuedReading *letter = &g_array_index(letters, QueuedReading, i);
        if (!reader->source->stream)
            letter->reading.time_ns = MIN(letter->reading.time_ns, latest_ns);
        meter_feed(meter, (int)letter->channel, &letter->reading);
    }
    g_array_set_size(letters, 0);

    for (guint i = 0; (has_failed || trouble != reader->told_trouble) && i < reader->n_channels;
         i++)
        meter_note_trouble(meter, (int)(reader->first + i), trouble, has_failed);
    reader->told_trouble = trouble;
}

void reader_share(SourceReader *reader, const MeasuredJob *measured_job, double *weights)
{
    if (!reader->source->share)
        return;
    g_mutex_lock(&reader->lock);
    gboolean is_ready = !reader->source->blocks || reader->is_reading;
    g_mutex_unlock(&reader->lock);
    for (guint i = 0; is_ready && i < reader->duties->len; i++) {
        const ReadSchedule *duty = &g_array_index(reader->duties, ReadSchedule, i);
        double share = duty->index == UNDECLARED
                           ? -1
                           : reader->source->share(reader->state, duty->index, measured_job);
        if (share >= 0)
            weights[duty->channel] = share;
    }
}
