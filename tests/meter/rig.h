/* A meter in virtual time, fed by simulated sensors whose true energy is known. */
#pragma once

#include "base/clock.h"
#include "base/flag.h"
#include "check.h"
#include "meter/breakdown.h"
#include "meter/meter.h"
#include "meter/tree.h"

#define PERIOD_NS (20 * NS_PER_MS)
#define INTEL_MAX_COUNT UINT64_C(262143328910)

static inline Channel counter(const char *part, uint64_t max_count)
{
    return (Channel){.name = part,
                     .source = "test",
                     .part = part,
                     .refresh_ns = NS_PER_MS,
                     .max_w = 1000,
                     .unit_uj = 1,
                     .max_count = max_count};
}

static inline Channel power(const char *part)
{
    return (Channel){
        .name = part, .source = "test", .part = part, .kind = CHANNEL_POWER, .max_w = 5000};
}

static inline Channel estimate(const char *part)
{
    Channel channel = counter(part, 0);
    channel.source = "model";
    channel.is_estimate = TRUE;
    channel.low = 0.5;
    channel.high = 2;
    return channel;
}

/* A meter, and the hardware that feeds it. */
typedef struct {
    GArray *channels;
    Meter *meter;
    int64_t now_ns;
    double power_w[8], count[8], true_uj[8], load[8];
    int64_t window_ns[8];
    gboolean is_frozen[8], is_mute[8], has_load[8];
    json_t *flags;
} Rig;

static inline void rig_read(Rig *rig)
{
    for (guint i = 0; i < rig->channels->len; i++) {
        const Channel *channel = channel_at(rig->channels, i);
        if (channel->max_count)
            rig->count[i] = fmod(rig->count[i], (double)channel->max_count + 1);
        Reading reading = {.time_ns = rig->now_ns,
                           .count = (uint64_t)rig->count[i],
                           .power_w = rig->power_w[i],
                           .window_ns = rig->window_ns[i],
                           .has_load = rig->has_load[i],
                           .load = rig->load[i]};
        if (!rig->is_mute[i] && !channel->denied)
            meter_feed(rig->meter, (int)i, &reading);
    }
}

static inline void rig_start(Rig *rig, const Channel *channels, guint n)
{
    rig->channels = g_array_append_vals(channels_new(), channels, n);
    tree_arrange(rig->channels);
    rig->meter = meter_new(rig->channels, 0);
    rig->flags = json_array();
    rig_read(rig);
}

#define START(rig, ...)                                                                            \
    rig_start(rig, (Channel[]){__VA_ARGS__}, G_N_ELEMENTS(((Channel[]){__VA_ARGS__})))

static inline void rig_pass(Rig *rig, int64_t time_ns)
{
    rig->now_ns += time_ns;
    for (guint i = 0; i < rig->channels->len; i++) {
        double step_uj = rig->power_w[i] * (double)time_ns / 1e3;
        rig->true_uj[i] += step_uj;
        rig->count[i] += rig->is_frozen[i] ? 0 : step_uj;
    }
}

static inline void rig_run(Rig *rig, double time_s)
{
    for (long n = lround(time_s * 1e9 / PERIOD_NS); n > 0; n--) {
        rig_pass(rig, PERIOD_NS);
        rig_read(rig);
        if (n % 25 == 0)
            meter_forget(rig->meter, meter_settle(rig->meter, rig->now_ns));
    }
}

static inline Breakdown rig_finish(Rig *rig)
{
    meter_finish(rig->meter, rig->now_ns);
    meter_flags(rig->meter, rig->flags);
    Total totals[8];
    for (guint i = 0; i < rig->channels->len; i++)
        totals[i] = meter_total(rig->meter, (int)i);
    return breakdown_of(rig->channels, totals);
}

static inline void rig_clear(Rig *rig)
{
    meter_free(rig->meter);
    g_array_unref(rig->channels);
    json_decref(rig->flags);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rig, rig_clear)

static inline double joules(Breakdown breakdown, Component component)
{
    return breakdown.components[component].energy_uj / 1e6;
}

#define NO_FLAG FLAG_UNKNOWN

static inline void assert_flags(const Rig *rig, FlagCode only_code)
{
    g_assert_cmpuint(json_array_size(rig->flags), ==, only_code != NO_FLAG);
    g_assert_true(!only_code || flag_is_set(rig->flags, only_code));
}
