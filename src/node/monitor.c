#include "node/monitor.h"

#include <math.h>
#include <string.h>

#include "meter/breakdown.h"

#define WARM_UP_NS (120 * NS_PER_MS)

/* A counter's power is a mean over at least about this long, however often it is read. */
#define SHORTEST_STEP_NS (50 * NS_PER_MS)

struct Monitor {
    const char *sysroot;
    void (*on_sample)(gpointer data);
    gpointer data;

    Sensors *sensors;
    Meter *meter;
    int64_t start_ns, period_ns, sampled_ns;
    int64_t quickest_ns; /* the least time that a sample has taken */
    double discount;
    int64_t discount_until_ns;
    guint timer;

    MeterTap tap;
    MonitorListener listener;
    gpointer listener_data;

    json_t *readings;
    int64_t reading_period_ns, published_ns;
};

Monitor *monitor_new(const char *sysroot, void (*on_sample)(gpointer data), gpointer data)
{
    Monitor *monitor = g_new(Monitor, 1);
    *monitor = (Monitor){.sysroot = sysroot,
                         .on_sample = on_sample,
                         .data = data,
                         .quickest_ns = INT64_MAX,
                         .discount = 1};
    return monitor;
}

void monitor_free(Monitor *monitor)
{
    monitor_set_period(monitor, 0);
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

static void publish(Monitor *monitor, int64_t now_ns)
{
    if (monitor->readings && now_ns - monitor->published_ns < monitor->reading_period_ns)
        return;
    monitor->published_ns = now_ns;
    json_decref(monitor->readings);
    monitor->readings = json_array();
    for (guint i = 0; i < monitor->sensors->channels->len; i++) {
        Reading reading = meter_last_reading(monitor->meter, (int)i);
        if (is_served(channel_at(monitor->sensors->channels, i)))
            json_array_append_new(monitor->readings,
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
    meter_forget(monitor->meter, meter_settle(monitor->meter, now_ns));
    publish(monitor, now_ns);
    if (monitor->listener)
        monitor->listener(monitor->listener_data, was_held_up);
}

static gboolean on_timer(gpointer data)
{
    Monitor *monitor = data;
    monitor_sample_now(monitor);
    monitor->on_sample(monitor->data);
    return G_SOURCE_CONTINUE;
}

void monitor_set_period(Monitor *monitor, int64_t period_ns)
{
    if (period_ns == monitor->period_ns)
        return;
    monitor->period_ns = period_ns;
    g_clear_handle_id(&monitor->timer, g_source_remove);
    if (period_ns == 0) {
        g_clear_pointer(&monitor->meter, meter_free);
        g_clear_pointer(&monitor->sensors, sensors_close);
        return;
    }

    if (!monitor->sensors) {
        monitor->sensors = sensors_open(sysroot_new(monitor->sysroot, NULL), FALSE);
        monitor->meter = sensors_start(monitor->sensors, &monitor->start_ns);
        meter_set_tap(monitor->meter, monitor->tap, monitor->listener_data);
        publish(monitor, monitor->sampled_ns = monitor->start_ns);
    } else if (clock_now_ns() - monitor->sampled_ns > period_ns) {
        monitor_sample_now(monitor);
    }
    int64_t longest_ns = MAX(sensors_longest_period_ns(monitor->sensors), 100 * NS_PER_MS);
    monitor->timer =
        g_timeout_add((guint)(MIN(period_ns, longest_ns) / NS_PER_MS), on_timer, monitor);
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

json_t *monitor_readings(const Monitor *monitor)
{
    return json_pack("{sO}", "readings", monitor->readings);
}

void monitor_listen(Monitor *monitor, MeterTap tap, MonitorListener listener, gpointer data)
{
    monitor->tap = tap;
    monitor->listener = listener;
    monitor->listener_data = data;
    if (monitor->meter)
        meter_set_tap(monitor->meter, tap, data);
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
    return sum_components(monitor->sensors->channels, totals_uj) / 1e6;
}
