/* [perf NAME]: one event of the power PMU on one die. standins/perf.c opens its stream. */
#include <math.h>

#include "devices.h"

#define PMU "/sys/devices/power"

enum {
    PMU_TYPE = 77
};

/* In the order of their numbers, from 1. */
static const char *const events[] = {"energy-cores", "energy-pkg", "energy-ram", "energy-gpu",
                                     "energy-psys"};

/* An open event counts from zero. */
typedef struct {
    Sensor *sensor;
    double opened_j;
} Event;

static void *open_event(void *sensor)
{
    Event *event = g_new(Event, 1);
    *event = (Event){sensor, sensor_peek_j(sensor)};
    return event;
}

static int show_count(void *data, GString *out)
{
    const Event *event = data;
    guint64 count = (guint64)llround(ldexp(sensor_read_j(event->sensor) - event->opened_j, 32));
    g_string_append_len(out, (const char *)&count, sizeof count);
    return 0;
}

static void add_pmu(void)
{
    g_autoptr(GString) mask = g_string_new("0");
    for (int die = 1; die < cpus.packages * cpus.dies; die++)
        g_string_append_printf(mask, ",%d", die * cpus.cores);
    tree_link(PMU, "/sys/bus/event_source/devices/power");
    tree_number(PMU_TYPE, PMU "/type");
    tree_text(mask->str, PMU "/cpumask");
    tree_text("config:0-7", PMU "/format/event");
}

static int add_event(const Section *section)
{
    const char *name = section_required(section, "event");
    for (int number = 1; number <= (int)G_N_ELEMENTS(events); number++) {
        if (!g_str_equal(name, events[number - 1]))
            continue;
        g_autofree char *config = g_strdup_printf("event=0x%02x", number);
        tree_text(config, PMU "/events/%s", name);
        tree_text("2.3283064365386962890625e-10", PMU "/events/%s.scale", name);
        tree_text("Joules", PMU "/events/%s.unit", name);
        return number;
    }
    section_refuse(section, "the power PMU has no event %s", name);
}

void perf_build(const Section *section)
{
    add_pmu();
    int number = add_event(section);
    int die = (int)section_number(section, "die", 0);
    Sensor *sensor = sensor_build(section, section->id, 1e3 / 1024);
    File stream = {0400, show_count, .data = sensor, .sensor = sensor, .open = open_event};
    /* Every CPU of a die reads the same counter. */
    for (int cpu = 0; cpu < cpus_count(); cpu++)
        if (cpu_die(cpu) == die)
            *tree_file("/emulator/perf/%d/%d", number, cpu) = stream;
}
