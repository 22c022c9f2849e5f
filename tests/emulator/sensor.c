#include "sensor.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>

#include "world.h"

static gboolean any_read;

GPtrArray *sensors_all(void)
{
    static GPtrArray *sensors;
    if (!sensors)
        sensors = g_ptr_array_new();
    return sensors;
}

int errno_named(const char *name)
{
    static const struct {
        const char *name;
        int value;
    } errors[] = {{"EACCES", EACCES}, {"EPERM", EPERM},   {"ENODATA", ENODATA},
                  {"EIO", EIO},       {"ENODEV", ENODEV}, {"EOPNOTSUPP", EOPNOTSUPP},
                  {"EBUSY", EBUSY}};
    for (size_t i = 0; i < G_N_ELEMENTS(errors); i++)
        if (g_str_equal(name, errors[i].name))
            return errors[i].value;
    return 0;
}

GPtrArray *sensor_loads(const Section *section, const char *key)
{
    GPtrArray *loads = g_ptr_array_new();
    g_auto(GStrv) patterns = section_words(section, key);
    for (char **pattern = patterns; *pattern; pattern++) {
        guint before = loads->len;
        for (guint i = 0; i < world.loads->len; i++) {
            Load *load = world.loads->pdata[i];
            if (fnmatch(*pattern, load->name, 0) == 0)
                g_ptr_array_add(loads, load);
        }
        if (loads->len == before)
            section_refuse(section, "no load is named %s", *pattern);
    }
    return loads;
}

Sensor *sensor_beside(const Sensor *sensor, const char *name)
{
    Sensor *added = g_new(Sensor, 1);
    *added = (Sensor){g_intern_string(name), sensor->loads, sensor->update_s, sensor->window_s,
                      sensor->offset_j};
    g_ptr_array_add(sensors_all(), added);
    return added;
}

Sensor *sensor_build(const Section *section, const char *name, double update_ms)
{
    Sensor described = {
        .loads = sensor_loads(section, "measures"),
        .update_s = section_number(section, "update_ms", update_ms) / 1e3,
        .window_s = section_number(section, "window_ms", 0) / 1e3,
        .offset_j = section_number(section, "start_j", 20000),
    };
    Sensor *sensor = sensor_beside(&described, name);
    const char *error = section_text(section, "error", NULL);
    sensor->error = error ? errno_named(error) : 0;
    if (error && !sensor->error)
        section_refuse(section, "unknown error %s", error);
    return sensor;
}

static double sum(const Sensor *sensor, double (*of)(const Load *, double), double time_s)
{
    double total = 0;
    for (guint i = 0; i < sensor->loads->len; i++)
        total += of(sensor->loads->pdata[i], time_s);
    return total;
}

static double last_update_s(const Sensor *sensor)
{
    return world.now_s - (sensor->update_s > 0 ? fmod(world.now_s, sensor->update_s) : 0);
}

double sensor_peek_j(const Sensor *sensor)
{
    if (sensor->frozen)
        return sensor->frozen_j;
    return fmax(0, sensor->offset_j + sum(sensor, load_energy_j, last_update_s(sensor)));
}

double sensor_peek_w(const Sensor *sensor)
{
    double end_s = last_update_s(sensor);
    if (sensor->frozen)
        return sensor->frozen_w;
    if (sensor->window_s == 0)
        return sum(sensor, load_power_w, end_s);
    double before_j = sum(sensor, load_energy_j, end_s - sensor->window_s);
    return (sum(sensor, load_energy_j, end_s) - before_j) / sensor->window_s;
}

static void record_read(Sensor *sensor)
{
    sensor->last_read_j = sum(sensor, load_energy_j, world.now_s);
    if (sensor->reads++ == 0)
        sensor->first_read_j = sensor->last_read_j;
    for (guint i = 0; i < world.loads->len; i++) {
        Load *load = world.loads->pdata[i];
        load->last_read_j = load_energy_j(load, world.now_s);
        if (!any_read)
            load->first_read_j = load->last_read_j;
    }
    any_read = TRUE;
}

static double deliver(Sensor *sensor, double value)
{
    record_read(sensor);
    if (sensor->glitches)
        value = sensor->glitch;
    sensor->glitches = FALSE;
    return value;
}

double sensor_read_j(Sensor *sensor)
{
    return deliver(sensor, sensor_peek_j(sensor));
}

double sensor_read_w(Sensor *sensor)
{
    return deliver(sensor, sensor_peek_w(sensor));
}

void sensors_forget_reads(void)
{
    any_read = FALSE;
    for (guint i = 0; i < sensors_all()->len; i++) {
        Sensor *sensor = sensors_all()->pdata[i];
        sensor->reads = 0;
        sensor->first_read_j = sensor->last_read_j;
    }
    for (guint i = 0; i < world.loads->len; i++) {
        Load *load = world.loads->pdata[i];
        load->first_read_j = load->last_read_j;
    }
}
