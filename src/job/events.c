#include "job/events.h"

#include "meter/series.h"
#include "sense/pmu.h"

/* A read interrupts every thread of the job. */
#define PERIOD_NS (19 * NS_PER_MS)

static const char *const WANTED[] = {"cycles", "instructions", "cache-misses", "page-faults"};

struct Events {
    guint n, first_gauge;
    PmuCounter counters[G_N_ELEMENTS(WANTED)];
    Series counts[G_N_ELEMENTS(WANTED)];
};

Events *events_open(Sysroot *root, GArray *gauges)
{
    Events *events = g_new0(Events, 1);
    events->first_gauge = gauges->len;
    for (guint i = 0; i < G_N_ELEMENTS(WANTED); i++) {
        PmuEvent event;
        if (!pmu_event_named(WANTED[i], &event) ||
            !pmu_open(root, &event, 0, &events->counters[events->n]))
            continue;
        Gauge gauge = {GAUGE_EVENTS, .low = 1, .high = 1};
        g_strlcpy(gauge.name, WANTED[i], sizeof gauge.name);
        g_array_append_val(gauges, gauge);
        series_init(&events->counts[events->n++], clock_now_ns(), 0);
    }
    return events;
}

void events_close(Events *events)
{
    for (guint i = 0; i < events->n; i++) {
        pmu_close(&events->counters[i]);
        series_clear(&events->counts[i]);
    }
    g_free(events);
}

void events_sample(Events *events, int64_t now_ns, gboolean is_last)
{
    for (guint i = 0; i < events->n; i++) {
        Point last = series_last(&events->counts[i]);
        double count = 0, coverage = 0;
        if ((is_last || now_ns - last.time_ns >= PERIOD_NS) &&
            pmu_read(&events->counters[i], &count, &coverage))
            series_add(&events->counts[i], now_ns, MAX(count, last.value));
    }
}

void events_at(Events *events, int64_t time_ns, GaugeTotal *totals)
{
    for (guint i = 0; i < events->n; i++) {
        double count = series_at(&events->counts[i], time_ns);
        totals[events->first_gauge + i] = (GaugeTotal){count, count};
        series_forget(&events->counts[i], time_ns);
    }
}
