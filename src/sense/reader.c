#include "sense/reader.h"

#include <signal.h>

#include "meter/counter.h"

/* Starting a GPU driver that is not kept loaded takes seconds. */
#define OPEN_PATIENCE_US (10 * G_TIME_SPAN_SECOND)
#define CLOSE_PATIENCE_US (20 * G_TIME_SPAN_MILLISECOND)
#define THREAD_PERIOD_NS (20 * NS_PER_MS)

typedef struct {
    guint index;
    int64_t period_ns, due_ns;
} Duty;

typedef struct {
    guint index;
    Reading reading;
} Letter;

struct Reader {
    const Source *source;
    gpointer state;
    Discovery discovery;
    guint first; /* the index of its first channel among all */
    GArray *duties;
    int64_t longest_period_ns;

    GThread *thread;
    GMutex lock; /* guards what follows, and `duties` until they are set */
    GCond changed;
    gboolean is_open, is_stopping, has_stopped;
    guint n_requested, n_answered;
    GArray *inbox;
};

/* A reading counts as due a little early, so that it does not slip by a whole sample. */
static gboolean duty_take(Duty *duty, int64_t now_ns, gboolean all)
{
    if (!all && now_ns < duty->due_ns - duty->period_ns / 16)
        return FALSE;
    duty->due_ns = now_ns + duty->period_ns;
    return TRUE;
}

static int64_t read_on_thread(Reader *reader, gboolean all)
{
    int64_t next_ns = INT64_MAX;
    for (guint i = 0; i < reader->duties->len; i++) {
        Duty *duty = &g_array_index(reader->duties, Duty, i);
        Letter letter = {duty->index, {clock_now_ns()}};
        if (duty_take(duty, letter.reading.time_ns, all) &&
            reader->source->read(reader->state, letter.index, &letter.reading)) {
            g_mutex_lock(&reader->lock);
            g_array_append_val(reader->inbox, letter);
            g_mutex_unlock(&reader->lock);
        }
        next_ns = MIN(next_ns, duty->due_ns);
    }
    return next_ns;
}

static gpointer serve(gpointer data)
{
    Reader *reader = data;
    reader->state = reader->source->open(&reader->discovery);

    g_mutex_lock(&reader->lock);
    reader->is_open = TRUE;
    g_cond_broadcast(&reader->changed);
    while (!reader->duties && !reader->is_stopping)
        g_cond_wait(&reader->changed, &reader->lock);

    while (!reader->is_stopping) {
        guint request = reader->n_requested;
        g_mutex_unlock(&reader->lock);
        int64_t next_ns = read_on_thread(reader, request != reader->n_answered);
        int64_t wait_us = CLAMP(next_ns - clock_now_ns(), 0, NS_PER_S) / NS_PER_US;
        g_mutex_lock(&reader->lock);
        if (reader->n_answered != request)
            g_cond_broadcast(&reader->changed);
        reader->n_answered = request;
        if (reader->n_requested == request && !reader->is_stopping)
            g_cond_wait_until(&reader->changed, &reader->lock, g_get_monotonic_time() + wait_us);
    }
    g_mutex_unlock(&reader->lock);

    reader->source->close(reader->state);
    g_mutex_lock(&reader->lock);
    reader->has_stopped = TRUE;
    g_cond_broadcast(&reader->changed);
    g_mutex_unlock(&reader->lock);
    return NULL;
}

static gboolean await_flag(Reader *reader, const gboolean *flag, int64_t patience_us)
{
    int64_t deadline_us = g_get_monotonic_time() + patience_us;
    g_mutex_lock(&reader->lock);
    while (!*flag && g_cond_wait_until(&reader->changed, &reader->lock, deadline_us))
        continue;
    gboolean is_set = *flag;
    g_mutex_unlock(&reader->lock);
    return is_set;
}

/* The thread takes no signals: they are the job's, and the main thread passes them on. */
static gboolean open_on_thread(Reader *reader)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    reader->thread = g_thread_try_new(reader->source->name, serve, reader, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    reader->has_stopped = !reader->thread;
    return reader->thread && await_flag(reader, &reader->is_open, OPEN_PATIENCE_US);
}

Reader *reader_open(const Source *source, const Discovery *site, GArray *channels)
{
    if (source->is_present && !source->is_present(site))
        return NULL;
    Reader *reader = g_new0(Reader, 1);
    reader->source = source;
    reader->first = channels->len;
    reader->inbox = g_array_new(FALSE, FALSE, sizeof(Letter));
    reader->discovery = *site;
    reader->discovery.channels = channels_new();
    reader->discovery.earlier = g_array_append_vals(channels_new(), channels->data, channels->len);

    if (!source->blocks) {
        reader->state = source->open(&reader->discovery);
    } else if (!open_on_thread(reader)) {
        Channel silent = {.name = source->name,
                          .source = source->name,
                          .part = channel_text("other/%s", source->name),
                          .denied = "its driver does not answer",
                          .remedy = "look for the driver's errors with 'dmesg'"};
        g_array_append_val(channels, silent);
        reader->first = G_MAXUINT;
        return reader;
    }

    for (guint i = 0; i < reader->discovery.channels->len; i++) {
        Channel *channel = channel_at(reader->discovery.channels, i);
        if (!channel->source)
            channel->source = source->name;
        g_array_append_val(channels, *channel);
    }
    return reader;
}

static guint count_channels(const Reader *reader)
{
    return reader->first == G_MAXUINT ? 0 : reader->discovery.channels->len;
}

gboolean reader_close(Reader *reader)
{
    if (reader->source->blocks) {
        g_mutex_lock(&reader->lock);
        reader->is_stopping = TRUE;
        g_cond_broadcast(&reader->changed);
        g_mutex_unlock(&reader->lock);
        if (!await_flag(reader, &reader->has_stopped, CLOSE_PATIENCE_US))
            return FALSE;
        g_clear_pointer(&reader->thread, g_thread_join);
    } else {
        reader->source->close(reader->state);
    }
    g_clear_pointer(&reader->duties, g_array_unref);
    g_array_unref(reader->inbox);
    g_array_unref(reader->discovery.channels);
    g_array_unref((GArray *)reader->discovery.earlier);
    g_free(reader);
    return TRUE;
}

void reader_begin(Reader *reader, const GArray *channels)
{
    GArray *duties = g_array_new(FALSE, FALSE, sizeof(Duty));
    reader->longest_period_ns = INT64_MAX;
    for (guint i = 0; i < count_channels(reader); i++) {
        const Channel *channel = channel_at(channels, reader->first + i);
        if (channel->denied || channel->role == ROLE_UNUSED)
            continue;
        Duty duty = {i, MAX(channel->period_ns, reader->thread ? THREAD_PERIOD_NS : 0)};
        g_array_append_val(duties, duty);
        /* Power must be sampled all along. A counter loses nothing while its wraps are seen. */
        int64_t longest_ns =
            channel->kind == CHANNEL_POWER ? channel->period_ns : counter_safe_period_ns(channel);
        if (!reader->thread)
            reader->longest_period_ns = MIN(reader->longest_period_ns, longest_ns);
    }
    g_mutex_lock(&reader->lock);
    reader->duties = duties;
    g_cond_broadcast(&reader->changed);
    g_mutex_unlock(&reader->lock);
}

int64_t reader_longest_period_ns(const Reader *reader)
{
    return reader->longest_period_ns;
}

void reader_sample(Reader *reader, Meter *meter, int64_t now_ns, gboolean all)
{
    for (guint i = 0; !reader->thread && i < reader->duties->len; i++) {
        Duty *duty = &g_array_index(reader->duties, Duty, i);
        Reading reading = {now_ns};
        if (duty_take(duty, now_ns, all) &&
            reader->source->read(reader->state, duty->index, &reading))
            meter_feed(meter, (int)(reader->first + duty->index), &reading);
    }
}

void reader_request(Reader *reader)
{
    if (!reader->thread || reader->duties->len == 0)
        return;
    g_mutex_lock(&reader->lock);
    reader->n_requested++;
    g_cond_broadcast(&reader->changed);
    g_mutex_unlock(&reader->lock);
}

void reader_await(Reader *reader, int64_t deadline_us)
{
    g_mutex_lock(&reader->lock);
    while (reader->n_answered != reader->n_requested &&
           g_cond_wait_until(&reader->changed, &reader->lock, deadline_us))
        continue;
    g_mutex_unlock(&reader->lock);
}

void reader_drain(Reader *reader, Meter *meter, int64_t latest_ns)
{
    if (!reader->thread)
        return;
    g_mutex_lock(&reader->lock);
    for (guint i = 0; i < reader->inbox->len; i++) {
        Letter *letter = &g_array_index(reader->inbox, Letter, i);
        letter->reading.time_ns = MIN(letter->reading.time_ns, latest_ns);
        meter_feed(meter, (int)(reader->first + letter->index), &letter->reading);
    }
    g_array_set_size(reader->inbox, 0);
    g_mutex_unlock(&reader->lock);
}

void reader_share(Reader *reader, const Tenant *tenant, double *weights)
{
    for (guint i = 0; reader->source->share && i < reader->duties->len; i++) {
        guint index = g_array_index(reader->duties, Duty, i).index;
        double share = reader->source->share(reader->state, index, tenant);
        if (share >= 0)
            weights[reader->first + index] = share;
    }
}
