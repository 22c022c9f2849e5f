#include "job/observers/event_gauges.h"

#include "meter/series.h"

/* A read interrupts every thread of the job. */
#define PERIOD_NS (19 * NS_PER_MS)

struct EventGauges {
    const Counters *counters;
    GPtrArray *names;
    Series *counts;
    guint first_gauge;
};

EventGauges *event_gauges_open(const Counters *counters, GArray *gauges)
{
    GPtrArray *names = counters_names(counters);
    EventGauges *events = g_new(EventGauges, 1);
    *events = (EventGauges){.counters = counters,
                            .names = names,
                            .counts = g_new(Series, names->len),
                            .first_gauge = gauges->len};
    for (guint i = 0; i < names->len; i++) {
        Gauge gauge = {.kind = GAUGE_EVENTS, .low = 1, .high = 1};
        g_strlcpy(gauge.name, names->pdata[i], sizeof gauge.name);
        g_array_append_val(gauges, gauge);
        series_init(&events->counts[i], clock_now_ns(), 0);
    }
    return events;
}

void event_gauges_close(EventGauges *events)
{
    for (guint i = 0; i < events->names->len; i++)
        series_clear(&events->counts[i]);
    g_ptr_array_unref(events->names);
    g_free(events->counts);
    g_free(events);
}

void event_gauges_sample(EventGauges *events, int64_t now_ns, gboolean is_last)
{
    for (guint i = 0; i < events->names->len; i++) {
        Point last = series_last(&events->counts[i]);
        if (!is_last && now_ns - last.time_ns < PERIOD_NS)
            continue;
        double count = counters_read(events->counters, events->names->pdata[i], &(double){0});
        series_add(&events->counts[i], now_ns, MAX(count, last.value));
    }
}

void event_gauges_at(EventGauges *events, int64_t time_ns, GaugeTotal *totals)
{
    for (guint i = 0; i < events->names->len; i++) {
        double count = series_at(&events->counts[i], time_ns);
        totals[events->first_gauge + i] = (GaugeTotal){count, count};
        series_forget(&events->counts[i], time_ns);
    }
}
