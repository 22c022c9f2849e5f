/* Sensors that only root may read, through jouleryd. The daemon samples them at its own low rate
 * and sends the raw readings, which our meter turns into joules. */
#include <unistd.h>

#include "base/protocol/client.h"
#include "meter/sensors/source.h"

#define FRESH_NS (10 * NS_PER_MS)

typedef struct {
    int daemon;
    GArray *numbers; /* of our channels, among the daemon's */
    json_t *reply;
    int64_t asked_ns;
} Relay;

static gboolean relay_is_present(const Discovery *discovery)
{
    gboolean lacks_any = !channels_have_sensor(discovery->earlier, "cpu");
    for (guint i = 0; i < discovery->earlier->len; i++)
        lacks_any |= channel_at(discovery->earlier, i)->denied != NULL;
    g_autofree char *path = daemon_socket_path(sysroot_folder(discovery->root));
    return lacks_any && access(path, W_OK) == 0;
}

static Channel channel_from(const json_t *entry)
{
    int64_t refresh_ns = json_integer_value(json_object_get(entry, "refresh_ns"));
    return (Channel){
        .name = channel_text("jouleryd/%s", json_get_string(entry, "name", "")),
        .source = g_intern_string(json_get_string(entry, "source", "")),
        .part = g_intern_string(json_get_string(entry, "part", "")),
        .whole = g_intern_string(json_get_string(entry, "whole", NULL)),
        .label = "through jouleryd",
        .kind = json_is_true(json_object_get(entry, "is_power")) ? CHANNEL_POWER : CHANNEL_COUNTER,
        .is_fragment = json_is_true(json_object_get(entry, "is_fragment")),
        .includes_dram = json_is_true(json_object_get(entry, "includes_dram")),
        .is_streamed = TRUE,
        .refresh_ns = refresh_ns,
        .period_ns = refresh_ns / 2,
        .max_w = json_get_number(entry, "max_w"),
        .unit_uj = json_get_number(entry, "unit_uj"),
        .max_count = (uint64_t)json_integer_value(json_object_get(entry, "max_count")),
    };
}

/* GPUs are left out: one that the job may not open is not its own. The daemon's counter is wanted
 * beside our sensor of power, to check it and to stand in for it. */
static gboolean is_wanted(const Discovery *discovery, const Channel *channel)
{
    for (guint i = 0; i < discovery->earlier->len; i++) {
        const Channel *own = channel_at(discovery->earlier, i);
        if (!own->denied && g_str_equal(own->part, channel->part) &&
            (own->kind == CHANNEL_COUNTER || channel->kind == CHANNEL_POWER))
            return FALSE;
    }
    return !g_str_has_prefix(channel->part, "gpu/");
}

static gpointer relay_open(Discovery *discovery)
{
    Relay *relay = g_new(Relay, 1);
    *relay = (Relay){.daemon = daemon_connect(sysroot_folder(discovery->root)),
                     .numbers = g_array_new(FALSE, FALSE, sizeof(size_t))};
    Request request = request_new(REQUEST_CHANNELS);
    g_autoptr(json_t) reply = relay->daemon < 0 ? NULL : daemon_ask(relay->daemon, &request, NULL);
    size_t number = 0;
    const json_t *entry = NULL;
    json_array_foreach (json_object_get(reply, "channels"), number, entry) {
        Channel channel = channel_from(entry);
        if (is_wanted(discovery, &channel)) {
            discovery_add(discovery, channel);
            g_array_append_val(relay->numbers, number);
        }
    }
    return relay;
}

static gboolean relay_read(gpointer state, guint index, Reading *reading)
{
    Relay *relay = state;
    if (reading->time_ns - relay->asked_ns > FRESH_NS) {
        Request request = request_new(REQUEST_READ);
        json_decref(relay->reply);
        relay->reply = daemon_ask(relay->daemon, &request, NULL);
        relay->asked_ns = reading->time_ns;
    }
    json_t *row = json_array_get(json_object_get(relay->reply, "readings"),
                                 g_array_index(relay->numbers, size_t, index));
    json_int_t time_ns = 0, count = 0, window_ns = 0;
    if (!row || json_unpack(row, "[IIFI]", &time_ns, &count, &reading->power_w, &window_ns) != 0)
        return FALSE;
    *reading = (Reading){.time_ns = time_ns,
                         .count = (uint64_t)count,
                         .power_w = reading->power_w,
                         .window_ns = window_ns};
    return time_ns > 0;
}

static void relay_close(gpointer state)
{
    Relay *relay = state;
    if (relay->daemon >= 0)
        close(relay->daemon);
    g_array_unref(relay->numbers);
    json_decref(relay->reply);
    g_free(relay);
}

const Source DAEMON_SOURCE = {
    .name = "jouleryd",
    .blocks = TRUE,
    .is_present = relay_is_present,
    .open = relay_open,
    .read = relay_read,
    .close = relay_close,
};
