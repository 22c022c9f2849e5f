#include "meter/collectors/protocol.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"
#include "meter/collectors/line_stream.h"

#define QUOTED_BYTES 60
#define MOST_W 1e6
#define MOST_J 1e13
#define LONGEST_S 86400

/* A stamp this near to our Unix time is taken to be from our clock. */
#define SAME_CLOCK_S 2

/* Any other clock may run this much slower than ours. */
#define DRIFT 2e-4

Protocol *protocol_new(void)
{
    Protocol *protocol = g_new(Protocol, 1);
    *protocol = (Protocol){.channels = channels_new(),
                           .taken = g_array_new(FALSE, FALSE, sizeof(ChannelReading)),
                           .numbers = g_hash_table_new(g_str_hash, g_str_equal),
                           .windows_ns = g_array_new(FALSE, FALSE, sizeof(int64_t))};
    return protocol;
}

void protocol_free(Protocol *protocol)
{
    g_array_unref(protocol->channels);
    g_array_unref(protocol->taken);
    g_array_unref(protocol->windows_ns);
    g_hash_table_unref(protocol->numbers);
    g_free(protocol->own_text);
    g_free(protocol);
}

static LineKind with_text(Protocol *protocol, LineKind kind, char *text)
{
    g_free(protocol->own_text);
    protocol->text = protocol->own_text = text;
    return kind;
}

static LineKind invalid(Protocol *protocol, const char *word, const char *wanted)
{
    g_autofree char *start = g_strndup(word, QUOTED_BYTES);
    g_autofree char *quoted = text_printable(start);
    return with_text(protocol, LINE_INVALID,
                     g_strdup_printf("it sent '%s' for %s", quoted, wanted));
}

static int number_of(const Protocol *protocol, const char *name)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(protocol->numbers, name)) - 1;
}

static gboolean parse_time(const char *text, int64_t *time_ns)
{
    double time_s = 0;
    gboolean is_time = quantity_parse("", text, UNIT_S, &time_s, NULL) && time_s <= LONGEST_S;
    *time_ns = is_time ? (int64_t)(time_s * 1e9) : 0;
    return is_time;
}

/* Handles within=NAME. A component within a node, platform or module stays a component, since the
 * tree nests it anyway. Any other channel becomes a detail of the outer one. */
static gboolean put_within(const Protocol *protocol, Channel *channel, const char *name)
{
    int number = number_of(protocol, name);
    if (number < 0)
        return FALSE;
    const Channel *outer = channel_at(protocol->channels, number);
    gboolean holds_components = part_within(outer->part, "node") ||
                                part_within(outer->part, "platform") ||
                                part_within(outer->part, "module");
    if (!holds_components || part_within(channel->part, outer->part)) {
        channel->part = channel_text("%s/%s", outer->part, channel->name);
        channel->is_fragment = TRUE;
    }
    return TRUE;
}

/* Options that a later version adds are passed over. */
static gboolean take_option(Protocol *protocol, Channel *channel, int64_t *window_ns, char *option)
{
    const char *value = strchr(option, '=');
    if (!value++)
        return FALSE;
    if (g_str_has_prefix(option, "within="))
        return put_within(protocol, channel, value);
    if (g_str_has_prefix(option, "period="))
        return parse_time(value, &channel->refresh_ns);
    return !g_str_has_prefix(option, "window=") || parse_time(value, window_ns);
}

static LineKind parse_channel(Protocol *protocol, char *rest)
{
    const char *name = next_word(&rest);
    g_autofree char *part = g_ascii_strdown(next_word(&rest), -1);
    const char *unit = next_word(&rest);
    if (!*name || number_of(protocol, name) >= 0 ||
        protocol->channels->len == PROTOCOL_MAX_CHANNELS)
        return invalid(protocol, name, "a new channel's name, of which there may be 256");
    if (!part_is_valid(part))
        return invalid(protocol, part, "a part, such as node, cpu/0 or disk/sda");
    gboolean is_power = g_ascii_strcasecmp(unit, "W") == 0;
    if (!is_power && g_ascii_strcasecmp(unit, "J") != 0)
        return invalid(protocol, unit, "a unit, which is W or J");

    Channel channel = {.name = g_intern_string(name),
                       .part = g_intern_string(part),
                       .kind = is_power ? CHANNEL_POWER : CHANNEL_COUNTER,
                       .refresh_ns = NS_PER_S,
                       .unit_uj = is_power ? 0 : 1};
    int64_t window_ns = 0;
    for (char *option; *(option = next_word(&rest));) {
        if (!take_option(protocol, &channel, &window_ns, option))
            return invalid(protocol, option, "within=CHANNEL, period=TIME or window=TIME");
    }
    g_array_append_val(protocol->channels, channel);
    g_array_append_val(protocol->windows_ns, window_ns);
    g_hash_table_insert(protocol->numbers, (gpointer)channel.name,
                        GINT_TO_POINTER(protocol->channels->len));
    return LINE_OTHER;
}

static LineKind parse_declaration(Protocol *protocol, const char *word, char *rest)
{
    if (!protocol->is_greeted) {
        protocol->is_greeted = TRUE;
        if (strcmp(word, PROTOCOL_GREETING) != 0)
            return invalid(protocol, word, "the greeting '" PROTOCOL_GREETING " 1'");
        return strcmp(rest, G_STRINGIFY(PROTOCOL_VERSION)) == 0
                   ? LINE_OTHER
                   : invalid(protocol, rest, "the protocol's version, which is 1");
    }
    if (strcmp(word, "channel") == 0)
        return parse_channel(protocol, rest);
    protocol->is_ready = strcmp(word, "ready") == 0 && protocol->channels->len > 0;
    return protocol->is_ready ? LINE_READY
                              : invalid(protocol, word, "'channel', or 'ready' after one");
}

/* Converts a collector's timestamp to our clock. Its clock may have any origin. No reading arrives
 * before it was taken, so the smallest delay seen so far gives the offset. */
static int64_t place_in_time(Protocol *protocol, double stamp_s, int64_t now_ns, int64_t unix_us)
{
    double now_s = ns_to_s(now_ns), unix_s = (double)unix_us / 1e6;
    double elapsed_s = stamp_s - protocol->stamp_s;
    if (fabs(unix_s - stamp_s) < SAME_CLOCK_S && !protocol->has_stamp)
        protocol->offset_s = now_s - unix_s;
    else if (!protocol->has_stamp || elapsed_s < -SAME_CLOCK_S)
        protocol->offset_s = INFINITY;
    else
        protocol->offset_s += DRIFT * MAX(elapsed_s, 0);
    protocol->offset_s = MIN(protocol->offset_s, now_s - stamp_s);
    protocol->stamp_s = stamp_s;
    protocol->has_stamp = TRUE;
    return (int64_t)((stamp_s + protocol->offset_s) * 1e9);
}

static LineKind parse_readings(Protocol *protocol, int64_t time_ns, char *rest)
{
    do {
        const char *name = next_word(&rest), *text = next_word(&rest);
        int number = number_of(protocol, name);
        if (number < 0)
            return invalid(protocol, name, "a channel's name");
        gboolean is_power = channel_at(protocol->channels, number)->kind == CHANNEL_POWER;
        double value = 0;
        if (!word_to_number(text, &value) || value < 0 || value > (is_power ? MOST_W : MOST_J))
            return invalid(protocol, text, is_power ? "watts" : "joules");
        ChannelReading taken = {
            (guint)number,
            {.time_ns = time_ns,
             .count = (uint64_t)(value * 1e6),
             .power_w = value,
             .window_ns = g_array_index(protocol->windows_ns, int64_t, number)}};
        g_array_append_val(protocol->taken, taken);
    } while (*rest);
    return LINE_READINGS;
}

static LineKind parse_window(Protocol *protocol, char *rest)
{
    const char *name = next_word(&rest);
    int number = number_of(protocol, name);
    if (number < 0)
        return invalid(protocol, name, "a channel's name");
    return parse_time(rest, &g_array_index(protocol->windows_ns, int64_t, number))
               ? LINE_OTHER
               : invalid(protocol, rest, "a time");
}

LineKind protocol_parse_line(Protocol *protocol, char *line, int64_t now_ns, int64_t unix_us)
{
    g_array_set_size(protocol->taken, 0);
    const char *word = next_word(&line);
    if (!*word || *word == '#')
        return LINE_OTHER;
    if (strcmp(word, "error") == 0)
        return with_text(protocol, LINE_ERROR, text_printable(line));
    if (!protocol->is_ready)
        return parse_declaration(protocol, word, line);

    double stamp_s = 0;
    if (word_to_number(word, &stamp_s) && fabs(stamp_s) < 1e11)
        return parse_readings(protocol, place_in_time(protocol, stamp_s, now_ns, unix_us), line);
    if (strcmp(word, "-") == 0)
        return parse_readings(protocol, now_ns, line);
    if (strcmp(word, "window") == 0)
        return parse_window(protocol, line);
    if (strcmp(word, "ok") == 0 || strcmp(word, "refused") == 0)
        return with_text(protocol, *word == 'o' ? LINE_OK : LINE_REFUSED, text_printable(line));
    return invalid(protocol, word, "a reading's time");
}
