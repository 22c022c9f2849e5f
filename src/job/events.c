#include "job/events.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "meter/series.h"

/* A read interrupts every thread of the job. */
#define PERIOD_NS (19 * NS_PER_MS)

static const struct {
    const char *name;
    uint32_t type, config;
} WANTED[] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
};

struct Events {
    guint n, first_gauge;
    int fds[G_N_ELEMENTS(WANTED)];
    Series counts[G_N_ELEMENTS(WANTED)];
};

Events *events_open(GArray *gauges)
{
    Events *events = g_new0(Events, 1);
    events->first_gauge = gauges->len;
    for (guint i = 0; i < G_N_ELEMENTS(WANTED); i++) {
        struct perf_event_attr attributes = {
            .size = sizeof attributes,
            .type = WANTED[i].type,
            .config = WANTED[i].config,
            .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
            .disabled = 1,
            .inherit = 1,
            .enable_on_exec = 1,
            .exclude_kernel = 1,
            .exclude_hv = 1,
        };
        int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd < 0)
            continue;
        Gauge gauge = {GAUGE_EVENTS, .low = 1, .high = 1};
        g_strlcpy(gauge.name, WANTED[i].name, sizeof gauge.name);
        g_array_append_val(gauges, gauge);
        events->fds[events->n] = fd;
        series_init(&events->counts[events->n++], clock_now_ns(), 0);
    }
    return events;
}

void events_close(Events *events)
{
    for (guint i = 0; i < events->n; i++) {
        close(events->fds[i]);
        series_clear(&events->counts[i]);
    }
    g_free(events);
}

void events_sample(Events *events, int64_t now_ns, gboolean is_last)
{
    for (guint i = 0; i < events->n; i++) {
        Point last = series_last(&events->counts[i]);
        uint64_t values[3]; /* the count, and how long it was wanted and how long it ran */
        if ((!is_last && now_ns - last.time_ns < PERIOD_NS) ||
            read(events->fds[i], values, sizeof values) != sizeof values)
            continue;
        double count = (double)values[0] * (double)values[1] / (double)MAX(values[2], 1);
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
