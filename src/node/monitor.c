#include "node/monitor.h"

#include <math.h>
#include <string.h>

#include "meter/breakdown.h"
#include "meter/sensors/inventory.h"
#include "meter/tree.h"
#include "node/slow_meter.h"

#define WARM_UP_NS (120 * NS_PER_MS)

/* A counter's power is a mean over at least about this long, however often it is read. */
#define SHORTEST_STEP_NS (50 * NS_PER_MS)

/* A sensor can fail until another driver is loaded, as the ACPI meter does without IPMI's. The
 * time between attempts to open it doubles from the first of these to the last. */
#define FIRST_RETRY_NS (4 * NS_PER_S)
#define LAST_RETRY_NS (1000 * NS_PER_S)

/* A channel is lost once it has not answered for this long, and three of its periods. */
#define LOST_AFTER_NS (2 * NS_PER_S)

/* A node meter that averages over longer than this cannot be compared with the parts as it is. */
#define SLOW_AVERAGE_NS (2 * NS_PER_S)

struct Monitor {
    const Sysroot *root;
    void (*on_sample)(gpointer data);
    gpointer data;

    Sensors *sensors;
    Meter *meter;
    int64_t start_ns, period_ns, sampled_ns;
    int64_t quickest_ns; /* the least time that a sample has taken */
    double discount;
    int64_t discount_until_ns;
    guint timer;

    json_t *inventory; /* from just before the sensors were opened */
    int64_t retry_ns;
    double earlier_j; /* from the sensors that were open before these */
    Total earlier[N_COMPONENTS];

    int slow_channel; /* such a meter, or -1 */
    SlowMeter slow_meter;
    double other_w; /* what it shows beyond the parts */

    MonitorListener listener;

    json_t *readings; /* by reading_key */
    int64_t reading_period_ns, published_ns;
};

Monitor *monitor_new(const Sysroot *root, void (*on_sample)(gpointer data), gpointer data)
{
    Monitor *monitor = g_new(Monitor, 1);
    *monitor = (Monitor){.root = root,
                         .on_sample = on_sample,
                         .data = data,
                         .quickest_ns = INT64_MAX,
                         .discount = 1,
                         .retry_ns = FIRST_RETRY_NS};
    return monitor;
}

void monitor_free(Monitor *monitor)
{
    monitor_set_period(monitor, 0);
    json_decref(monitor->readings);
    g_free(monitor);
}

void monitor_set_reading_period(Monitor *monitor, int64_t period_ns)
{
    monitor->reading_period_ns = period_ns;
}

static gboolean is_served(const Channel *channel)
{
    return channel_is_traced(channel) && !channel->is_estimate && !channel->denied;
}

static char *reading_key(const char *name, const char *part)
{
    return g_strconcat(name, " ", part, NULL);
}

static void publish(Monitor *monitor, int64_t now_ns)
{
    if (monitor->readings && now_ns - monitor->published_ns < monitor->reading_period_ns)
        return;
    monitor->published_ns = now_ns;
    json_decref(monitor->readings);
    monitor->readings = json_object();
    for (guint i = 0; i < monitor->sensors->channels->len; i++) {
        const Channel *channel = channel_at(monitor->sensors->channels, i);
        if (!is_served(channel))
            continue;
        Reading reading = meter_last_reading(monitor->meter, (int)i);
        g_autofree char *key = reading_key(channel->name, channel->part);
        json_object_set_new(monitor->readings, key,
                            json_pack("[IIfI]", (json_int_t)reading.time_ns,
                                      (json_int_t)reading.count, reading.power_w,
                                      (json_int_t)reading.window_ns));
    }
}

/* Readings bear the time at which their sample began. A discount outlasts any sample that follows
 * at once, since the counters may not have moved by then. */
static void note_delay(Monitor *monitor, int64_t step_ns)
{
    int64_t now_ns = clock_now_ns(), took_ns = now_ns - monitor->sampled_ns;
    monitor->quickest_ns = MIN(monitor->quickest_ns, took_ns);
    step_ns = MAX(step_ns, SHORTEST_STEP_NS);
    double discount = (double)step_ns / (double)(step_ns + took_ns - monitor->quickest_ns);
    if (discount < monitor->discount || monitor->sampled_ns >= monitor->discount_until_ns) {
        monitor->discount = discount;
        monitor->discount_until_ns = now_ns + SHORTEST_STEP_NS;
    }
}

/* `values` has one for each channel. */
static double sum_inside_meter(const GArray *channels, const double *values)
{
    double sum = 0;
    for (guint i = 0; i < channels->len; i++) {
        const Channel *channel = channel_at(channels, i);
        if (channel->role == ROLE_COUNTED && tree_is_contained(channels, channel))
            sum += values[i];
    }
    return sum;
}

static void follow_slow_meter(Monitor *monitor, int64_t now_ns)
{
    const GArray *channels = monitor->sensors->channels;
    for (guint i = 0; i < channels->len && monitor->slow_channel < 0; i++) {
        if (channel_at(channels, i)->role == ROLE_CONTAINER &&
            meter_last_reading(monitor->meter, (int)i).window_ns > SLOW_AVERAGE_NS)
            monitor->slow_channel = (int)i;
    }
    if (monitor->slow_channel < 0)
        return;
    Reading reading = meter_last_reading(monitor->meter, monitor->slow_channel);
    if (reading.window_ns <= 0)
        return;
    g_autofree double *totals_uj = g_new(double, channels->len);
    meter_totals_at(monitor->meter, now_ns, totals_uj);
    slow_meter_add(&monitor->slow_meter, &reading, now_ns,
                   sum_inside_meter(channels, totals_uj) / 1e6);
    PowerCurve rest = slow_meter_is_covered(&monitor->slow_meter)
                          ? (PowerCurve){0}
                          : sensors_model(monitor->sensors).rest;
    monitor->other_w = slow_meter_other_w(&monitor->slow_meter, rest.power_w[0] * rest.low,
                                          rest.power_w[MODEL_LEVELS - 1]);
}

gboolean monitor_is_guessing(const Monitor *monitor)
{
    return monitor->slow_channel >= 0 && !slow_meter_is_covered(&monitor->slow_meter);
}

void monitor_sample_now(Monitor *monitor)
{
    int64_t now_ns = clock_now_ns();
    /* Slow sampling is our own choice, and no fault of the sensors. */
    gboolean was_held_up = now_ns - monitor->sampled_ns > NS_PER_S / 2;
    if (was_held_up)
        meter_resume(monitor->meter, now_ns, 0);
    int64_t step_ns = now_ns - monitor->sampled_ns;
    monitor->sampled_ns = now_ns;
    sensors_sample(monitor->sensors, monitor->meter, now_ns, TRUE);
    note_delay(monitor, step_ns);
    follow_slow_meter(monitor, now_ns);
    meter_forget(monitor->meter, meter_settle(monitor->meter, now_ns));
    publish(monitor, now_ns);
    if (monitor->listener.after_sample)
        monitor->listener.after_sample(monitor->listener.data, was_held_up);
}

static gboolean on_timer(gpointer data)
{
    Monitor *monitor = data;
    monitor_sample_now(monitor);
    monitor->on_sample(monitor->data);
    return G_SOURCE_CONTINUE;
}

static void open_sensors(Monitor *monitor)
{
    Sysroot *root = sysroot_copy(monitor->root);
    monitor->inventory = inventory_of_sensors(root);
    monitor->sensors = sensors_open(root, FALSE);
    monitor->meter = sensors_start(monitor->sensors, &monitor->start_ns);
    meter_set_tap(monitor->meter, monitor->listener.on_reading, monitor->listener.data);
    monitor->slow_channel = -1;
    slow_meter_init(&monitor->slow_meter, monitor->start_ns);
    publish(monitor, monitor->sampled_ns = monitor->start_ns);
}

static void close_sensors(Monitor *monitor)
{
    slow_meter_clear(&monitor->slow_meter);
    g_clear_pointer(&monitor->meter, meter_free);
    g_clear_pointer(&monitor->sensors, sensors_close);
    g_clear_pointer(&monitor->inventory, json_decref);
}

static void start_timer(Monitor *monitor)
{
    int64_t longest_ns = MAX(sensors_longest_period_ns(monitor->sensors), 100 * NS_PER_MS);
    g_clear_handle_id(&monitor->timer, g_source_remove);
    monitor->timer =
        g_timeout_add((guint)(MIN(monitor->period_ns, longest_ns) / NS_PER_MS), on_timer, monitor);
}

void monitor_set_period(Monitor *monitor, int64_t period_ns)
{
    if (period_ns == monitor->period_ns)
        return;
    monitor->period_ns = period_ns;
    if (period_ns == 0) {
        g_clear_handle_id(&monitor->timer, g_source_remove);
        close_sensors(monitor);
        monitor->earlier_j = 0;
        memset(monitor->earlier, 0, sizeof monitor->earlier);
        return;
    }

    if (!monitor->sensors)
        open_sensors(monitor);
    else if (clock_now_ns() - monitor->sampled_ns > period_ns)
        monitor_sample_now(monitor);
    start_timer(monitor);
}

gboolean monitor_is_running(const Monitor *monitor)
{
    return monitor->sensors != NULL;
}

/* The old sensors are closed first, because a collector's port can be open only once. The node's
 * total bridges the time between at the last power. */
static void reopen_sensors(Monitor *monitor, const char *change)
{
    const MonitorListener *listener = &monitor->listener;
    monitor_sample_now(monitor);
    if (listener->before_reopening)
        listener->before_reopening(listener->data, change);
    int64_t closed_ns = monitor->sampled_ns;
    double energy_j = monitor_energy_j(monitor), power_w = monitor_node_w(monitor);
    monitor_components(monitor, monitor->earlier);
    close_sensors(monitor);
    g_clear_pointer(&monitor->readings, json_decref);
    open_sensors(monitor);
    monitor->earlier_j = energy_j + power_w * ns_to_s(monitor->start_ns - closed_ns);
    start_timer(monitor);
    if (listener->after_reopening)
        listener->after_reopening(listener->data);
}

gboolean monitor_has_lost(const Monitor *monitor, int channel)
{
    const Channel *own = channel_at(monitor->sensors->channels, channel);
    int64_t read_ns = MAX(meter_last_reading(monitor->meter, channel).time_ns, monitor->start_ns);
    return channel_is_added(own) && channel_is_sensor(own) &&
           monitor->sampled_ns - read_ns >
               LOST_AFTER_NS + 3 * MAX(own->refresh_ns, monitor->period_ns);
}

static gboolean is_retry_due(const Monitor *monitor)
{
    const GArray *channels = monitor->sensors->channels;
    gboolean has_failure = FALSE;
    for (guint i = 0; i < channels->len; i++)
        has_failure |=
            tree_is_missed(channels, channel_at(channels, i)) || monitor_has_lost(monitor, (int)i);
    return has_failure && clock_now_ns() - monitor->start_ns > monitor->retry_ns;
}

static char *describe_change(json_t *before, json_t *now)
{
    g_autofree char *added = inventory_name_extra(now, before);
    g_autofree char *removed = inventory_name_extra(before, now);
    return added     ? g_strconcat(added, " appeared", NULL)
           : removed ? g_strconcat(removed, " went away", NULL)
                     : g_strdup("a sensor's driver was loaded again");
}

void monitor_update_sensors(Monitor *monitor, gboolean retries)
{
    if (!monitor->sensors)
        return;
    g_autoptr(json_t) inventory = inventory_of_sensors(monitor->sensors->root);
    if (!json_equal(inventory, monitor->inventory)) {
        g_autofree char *change = describe_change(monitor->inventory, inventory);
        g_printerr("jouleryd: %s\n", change);
        monitor->retry_ns = FIRST_RETRY_NS;
        reopen_sensors(monitor, change);
    } else if (retries && is_retry_due(monitor)) {
        monitor->retry_ns = MIN(2 * monitor->retry_ns, LAST_RETRY_NS);
        reopen_sensors(monitor, "a sensor was tried again");
    }
}

const GArray *monitor_channels(const Monitor *monitor)
{
    return monitor->sensors->channels;
}

Meter *monitor_meter(const Monitor *monitor)
{
    return monitor->meter;
}

void monitor_warm_up(Monitor *monitor)
{
    int64_t left_ns = monitor->start_ns + WARM_UP_NS - clock_now_ns();
    if (left_ns > 0)
        g_usleep((gulong)(left_ns / NS_PER_US));
    if (monitor->sampled_ns < monitor->start_ns + WARM_UP_NS)
        monitor_sample_now(monitor);
}

double monitor_part_w(const Monitor *monitor, const char *part)
{
    for (guint i = 0; i < monitor->sensors->channels->len; i++) {
        const Channel *channel = channel_at(monitor->sensors->channels, i);
        if (is_served(channel) && strcmp(channel->part, part) == 0)
            return meter_power_w(monitor->meter, (int)i);
    }
    return NAN;
}

static double sum_components(const GArray *channels, const double *values)
{
    double components[N_COMPONENTS], sum = 0;
    breakdown_split(channels, values, components);
    for (Component component = 0; component < N_COMPONENTS; component++)
        sum += components[component];
    return sum;
}

double monitor_node_w(const Monitor *monitor)
{
    const GArray *channels = monitor->sensors->channels;
    g_autofree double *powers_w = g_new(double, channels->len);
    for (guint i = 0; i < channels->len; i++)
        powers_w[i] = fmax(0, meter_power_w(monitor->meter, (int)i));
    if (monitor->slow_channel >= 0 && powers_w[monitor->slow_channel] > 0)
        powers_w[monitor->slow_channel] = sum_inside_meter(channels, powers_w) + monitor->other_w;
    return sum_components(channels, powers_w);
}

double monitor_discount_delay(const Monitor *monitor, double power_w)
{
    return power_w * monitor->discount;
}

json_t *monitor_describe(const Monitor *monitor)
{
    json_t *list = json_array();
    for (guint i = 0; i < monitor->sensors->channels->len; i++) {
        const Channel *channel = channel_at(monitor->sensors->channels, i);
        if (is_served(channel))
            json_array_append_new(
                list,
                json_pack("{ss ss so so* so* sb sb sb sI sf sf sI}", "name", channel->name,
                          "source", channel->source, "part", json_text(channel->part), "whole",
                          json_text(channel->whole), "label", json_text(channel->label), "is_power",
                          channel->kind == CHANNEL_POWER, "is_fragment", channel->is_fragment,
                          "includes_dram", channel->includes_dram, "refresh_ns",
                          (json_int_t)MAX(channel->refresh_ns, monitor->reading_period_ns), "max_w",
                          channel->max_w, "unit_uj", channel->unit_uj, "max_count",
                          (json_int_t)channel->max_count));
    }
    return json_pack("{so}", "channels", list);
}

json_t *monitor_readings(const Monitor *monitor, const json_t *described)
{
    json_t *rows = json_array();
    size_t i = 0;
    const json_t *channel = NULL;
    json_array_foreach (json_object_get(described, "channels"), i, channel) {
        g_autofree char *key =
            reading_key(json_get_string(channel, "name", ""), json_get_string(channel, "part", ""));
        json_t *row = json_object_get(monitor->readings, key);
        json_array_append(rows, row ? row : json_null());
    }
    return json_pack("{so}", "readings", rows);
}

void monitor_listen(Monitor *monitor, MonitorListener listener)
{
    monitor->listener = listener;
    if (monitor->meter)
        meter_set_tap(monitor->meter, listener.on_reading, listener.data);
}

Sensors *monitor_sensors(const Monitor *monitor)
{
    return monitor->sensors;
}

int64_t monitor_sampled_ns(const Monitor *monitor)
{
    return monitor->sampled_ns;
}

double monitor_energy_j(const Monitor *monitor)
{
    g_autofree double *totals_uj = g_new(double, monitor->sensors->channels->len);
    meter_totals_at(monitor->meter, monitor->sampled_ns, totals_uj);
    return monitor->earlier_j + sum_components(monitor->sensors->channels, totals_uj) / 1e6;
}

void monitor_components(const Monitor *monitor, Total totals[N_COMPONENTS])
{
    const GArray *channels = monitor->sensors->channels;
    g_autofree Total *by_channel = g_new(Total, channels->len);
    for (guint i = 0; i < channels->len; i++)
        by_channel[i] = meter_total(monitor->meter, (int)i);
    Breakdown breakdown = breakdown_of(channels, by_channel);
    for (Component component = 0; component < N_COMPONENTS; component++) {
        totals[component] = monitor->earlier[component];
        if (breakdown.components[component].is_known)
            total_add(&totals[component], &breakdown.components[component], 1);
    }
}
