#include "control/monitor.h"

#include <math.h>
#include <string.h>

#include "meter/breakdown.h"

#define WARM_UP_NS (120 * NS_PER_MS)

struct Monitor {
    const char *sysroot;
    void (*on_sample)(gpointer data);
    gpointer data;

    Sensors *sensors;
    Meter *meter;
    int64_t start_ns, period_ns, sampled_ns;
    guint timer;

    json_t *readings;
    int64_t reading_period_ns, published_ns;
};

Monitor *monitor_new(const char *sysroot, void (*on_sample)(gpointer data), gpointer data)
{
    Monitor *monitor = g_new(Monitor, 1);
    *monitor = (Monitor){sysroot, on_sample, data};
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

static void sample(Monitor *monitor)
{
    int64_t now_ns = clock_now_ns();
    /* Slow sampling is our own choice, and no fault of the sensors. */
    if (now_ns - monitor->sampled_ns > NS_PER_S / 2)
        meter_resume(monitor->meter, now_ns, 0);
    monitor->sampled_ns = now_ns;
    sensors_sample(monitor->sensors, monitor->meter, now_ns, TRUE);
    meter_forget(monitor->meter, meter_settle(monitor->meter, now_ns));
    publish(monitor, now_ns);
}

static gboolean on_timer(gpointer data)
{
    Monitor *monitor = data;
    sample(monitor);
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
        publish(monitor, monitor->sampled_ns = monitor->start_ns);
    } else if (clock_now_ns() - monitor->sampled_ns > period_ns) {
        sample(monitor);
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
        sample(monitor);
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

double monitor_node_w(const Monitor *monitor)
{
    const GArray *channels = monitor->sensors->channels;
    g_autofree double *powers_w = g_new(double, channels->len);
    for (guint i = 0; i < channels->len; i++)
        powers_w[i] = fmax(0, meter_power_w(monitor->meter, (int)i));
    double components_w[N_COMPONENTS], sum_w = 0;
    breakdown_split(channels, powers_w, components_w);
    for (Component component = 0; component < N_COMPONENTS; component++)
        sum_w += components_w[component];
    return sum_w;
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
