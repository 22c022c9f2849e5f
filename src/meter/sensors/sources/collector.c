/* Each [collector NAME] of the configuration: a program that streams readings. */
#include "meter/collectors/collector.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "meter/bounds.h"
#include "meter/collectors/console.h"
#include "meter/sensors/source.h"

typedef struct {
    Collector *collector;
    const GArray *channels;
    int console;
    LineStream caller; /* the connection whose command is being served; its fd is else -1 */
    int n_unanswered;
    const char *problem;
} CollectorStream;

static void declare(Discovery *discovery, const Collector *collector)
{
    const GArray *declared = collector->protocol->channels;
    for (guint i = 0; i < declared->len; i++) {
        Channel channel = *channel_at(declared, i);
        channel.name = declared->len == 1
                           ? discovery->instance
                           : channel_text("%s/%s", discovery->instance, channel.name);
        channel.source = collector->kind;
        bounds_set(&channel);
        discovery_add(discovery, channel);
    }
    discovery_join_pieces(discovery);
}

static gpointer collector_open(Discovery *discovery)
{
    const Config *config = sysroot_config(discovery->root);
    const char *name = discovery->instance;
    g_autoptr(GError) error = NULL;
    Collector *collector = collector_start(config, name, FALSE, discovery->stop_fd, &error);
    if (!collector) {
        discovery_add_failure(discovery, name, g_intern_string(error->message),
                              channel_text("make 'joulery collector %s watch' work", name));
        return NULL;
    }
    declare(discovery, collector);
    collector_send(collector, "start");

    CollectorStream *stream = g_new0(CollectorStream, 1);
    stream->collector = collector;
    stream->channels = discovery->channels;
    stream->console = console_listen(config, name);
    stream->caller.fd = -1;
    stream->n_unanswered = 1;
    return stream;
}

static void hang_up(CollectorStream *stream)
{
    if (stream->caller.fd >= 0)
        close(stream->caller.fd);
    stream->caller.fd = -1;
    stream->caller.start = stream->caller.end = 0;
}

/* Answers come in the order of the commands, and the caller's was the last. */
static void pass_answer(CollectorStream *stream, LineKind kind)
{
    stream->n_unanswered = MAX(stream->n_unanswered - 1, 0);
    if (stream->caller.fd >= 0 && stream->n_unanswered == 0)
        dprintf(stream->caller.fd, "%s %s\n", kind == LINE_OK ? "ok" : "refused",
                stream->collector->protocol->text);
}

static void serve_caller(CollectorStream *stream)
{
    if (stream->caller.fd < 0) {
        stream->caller.fd = console_accept(stream->console);
    } else if (line_stream_fill(&stream->caller)) {
        for (const char *command; (command = line_stream_next(&stream->caller, "\n"));)
            stream->n_unanswered += collector_send(stream->collector, command);
    } else {
        hang_up(stream);
    }
}

/* Returns why the collector cannot be believed, else NULL. A site's program that sends too much
 * probably has its unit wrong. Ours only pass on what a device said, for the meter to judge. */
static const char *queue_readings(CollectorStream *stream, ReadingQueue *queue)
{
    const GArray *readings = stream->collector->protocol->taken;
    gboolean is_the_sites = g_str_equal(stream->collector->kind, "collector");
    for (guint i = 0; i < readings->len; i++) {
        const ChannelReading *taken = &g_array_index(readings, ChannelReading, i);
        const Channel *channel = channel_at(stream->channels, taken->channel);
        if (is_the_sites && channel->kind == CHANNEL_POWER &&
            taken->reading.power_w > channel->max_w)
            return channel_text("it sent %.0f W, which no such part draws", taken->reading.power_w);
        reading_queue_push(queue, taken->channel, &taken->reading);
    }
    stream->problem = NULL;
    return NULL;
}

static const char *handle_lines(CollectorStream *stream, ReadingQueue *queue)
{
    Collector *collector = stream->collector;
    const char *failure = NULL;
    for (char *line; !failure && (line = line_stream_next(&collector->output, "\n"));) {
        LineKind kind = collector_parse_line(collector, line);
        if (kind == LINE_READINGS) {
            failure = queue_readings(stream, queue);
        } else if (kind == LINE_INVALID) {
            failure = g_intern_string(collector->protocol->text);
        } else if (kind == LINE_OK || kind == LINE_REFUSED) {
            pass_answer(stream, kind);
        } else if (kind == LINE_ERROR && !stream->problem) {
            stream->problem = g_intern_string(collector->protocol->text);
            reading_queue_set_problem(queue, stream->problem);
        }
    }
    return failure;
}

static const char *collector_stream(gpointer state, ReadingQueue *queue, int stop_fd)
{
    CollectorStream *stream = state;
    LineStream *output = &stream->collector->output;
    const char *failure = NULL;
    while (!(failure = handle_lines(stream, queue))) {
        struct pollfd fds[] = {
            {stop_fd, POLLIN},
            {output->fd, POLLIN},
            {stream->caller.fd >= 0 ? stream->caller.fd : stream->console, POLLIN}};
        if (poll(fds, G_N_ELEMENTS(fds), -1) < 0)
            continue;
        if (fds[0].revents)
            break;
        if (fds[1].revents && !line_stream_fill(output))
            return stream->problem ? stream->problem : "the collector ended";
        if (fds[2].revents)
            serve_caller(stream);
    }
    return failure;
}

static void collector_close(gpointer state)
{
    g_autofree CollectorStream *stream = state;
    if (!stream)
        return;
    hang_up(stream);
    if (stream->console >= 0)
        close(stream->console);
    collector_free(stream->collector);
}

const Source COLLECTOR_SOURCE = {
    .name = "collector",
    .blocks = TRUE,
    .is_configured = TRUE,
    .open = collector_open,
    .stream = collector_stream,
    .close = collector_close,
};
