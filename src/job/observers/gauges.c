#include "job/observers/gauges.h"

#include "runs/store/record.h"

typedef struct {
    Component component;
    int channel; /* -1 for what the component's other gauges leave of it */
} GaugeSource;

static void add(Gauges *gauges, GaugeKind kind, const char *name, int64_t refresh_ns,
                GaugeSource source)
{
    Gauge gauge = {.kind = kind, .refresh_s = ns_to_s(refresh_ns), .low = 1, .high = 1};
    g_strlcpy(gauge.name, name, sizeof gauge.name);
    g_array_append_val(gauges->list, gauge);
    g_array_append_val(gauges->sources, source);
}

static gboolean is_fast_counter(const Channel *channel)
{
    return !channel->is_estimate && channel->kind == CHANNEL_COUNTER &&
           channel->refresh_ns <= 2 * NS_PER_MS;
}

Gauges *gauges_new(const GArray *channels)
{
    Gauges *gauges = g_new(Gauges, 1);
    *gauges = (Gauges){g_array_new(FALSE, TRUE, sizeof(Gauge)),
                       g_array_new(FALSE, TRUE, sizeof(GaugeTotal)),
                       g_array_new(FALSE, TRUE, sizeof(GaugeSource))};
    int64_t slowest_ns[N_COMPONENTS] = {0};
    for (guint i = 0; i < channels->len; i++) {
        const Channel *channel = channel_at(channels, i);
        Component component = channel->component;
        GaugeSource source = {component, (int)i};
        if (channel->role == ROLE_DETAIL && g_str_has_suffix(channel->part, "/core"))
            add(gauges, GAUGE_DETAIL, "core", channel->refresh_ns, source);
        else if (channel->role == ROLE_COUNTED && is_fast_counter(channel))
            add(gauges, GAUGE_ENERGY, COMPONENT_NAMES[component], channel->refresh_ns, source);
        else if (channel_is_added(channel))
            slowest_ns[component] =
                MAX(slowest_ns[component], MAX(MAX(channel->refresh_ns, channel->period_ns), 1));
    }
    for (Component component = 0; component < N_COMPONENTS; component++) {
        if (slowest_ns[component])
            add(gauges, GAUGE_ENERGY, COMPONENT_NAMES[component], slowest_ns[component],
                (GaugeSource){component, -1});
    }
    g_array_set_size(gauges->totals, gauges->list->len);
    return gauges;
}

void gauges_free(Gauges *gauges)
{
    g_array_unref(gauges->list);
    g_array_unref(gauges->totals);
    g_array_unref(gauges->sources);
    g_free(gauges);
}

void gauges_read(Gauges *gauges, const Accumulator *accumulator)
{
    GaugeTotal taken[N_COMPONENTS] = {0};
    for (guint g = 0; g < gauges->sources->len; g++) {
        GaugeSource source = g_array_index(gauges->sources, GaugeSource, g);
        GaugeTotal *total = &g_array_index(gauges->totals, GaugeTotal, g);
        GaugeTotal *others = &taken[source.component];
        if (source.channel < 0) {
            total->counted = accumulator->components_uj[source.component] / 1e6 - others->counted;
            total->charged = accumulator->job_uj[source.component] / 1e6 - others->charged;
            continue;
        }
        double counted = accumulator->totals_uj[source.channel] / 1e6;
        total->charged += accumulator->weights[source.channel] * (counted - total->counted);
        total->counted = counted;
        if (g_array_index(gauges->list, Gauge, g).kind == GAUGE_ENERGY) {
            others->counted += total->counted;
            others->charged += total->charged;
        }
    }
}

void gauges_set_ranges(Gauges *gauges, const json_t *record)
{
    RunFigures figures = figures_read(record);
    for (guint g = 0; g < gauges->sources->len; g++) {
        Energy energy =
            figures.components[g_array_index(gauges->sources, GaugeSource, g).component].node;
        Gauge *gauge = &g_array_index(gauges->list, Gauge, g);
        gauge->low = energy.value_j > 0 ? energy.low_j / energy.value_j : 1;
        gauge->high = energy.value_j > 0 ? energy.high_j / energy.value_j : 1;
    }
}
