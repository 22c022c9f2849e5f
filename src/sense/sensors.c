#include "sense/sensors.h"

#include "meter/tree.h"
#include "sense/machine.h"
#include "sense/reader.h"

/* The longest that a slow sensor may hold up the start of a job, or its summary. */
#define EDGE_PATIENCE_US (500 * G_TIME_SPAN_MILLISECOND)

Sensors *sensors_open(Sysroot *root, gboolean wants_duplicates)
{
    Sensors *sensors = g_new(Sensors, 1);
    *sensors = (Sensors){root, machine_describe(root), .channels = channels_new(),
                         .readers = g_ptr_array_new()};
    load_open(&sensors->load, root);

    Discovery site = {root, &sensors->machine, &sensors->load, sensors->channels, wants_duplicates};
    for (const Source *const *source = SOURCES; *source; source++) {
        Reader *reader = reader_open(*source, &site, sensors->channels);
        if (reader)
            g_ptr_array_add(sensors->readers, reader);
    }
    tree_arrange(sensors->channels);
    for (guint i = 0; i < sensors->readers->len; i++)
        reader_begin(sensors->readers->pdata[i], sensors->channels);
    return sensors;
}

void sensors_close(Sensors *sensors)
{
    gboolean all_closed = TRUE;
    for (guint i = 0; i < sensors->readers->len; i++)
        all_closed &= reader_close(sensors->readers->pdata[i]);
    if (!all_closed)
        return;
    g_ptr_array_unref(sensors->readers);
    g_array_unref(sensors->channels);
    load_close(&sensors->load);
    sysroot_free(sensors->root);
    g_free(sensors);
}

static void request_all(Sensors *sensors)
{
    for (guint i = 0; i < sensors->readers->len; i++)
        reader_request(sensors->readers->pdata[i]);
}

static void await_all(Sensors *sensors)
{
    int64_t deadline_us = g_get_monotonic_time() + EDGE_PATIENCE_US;
    for (guint i = 0; i < sensors->readers->len; i++)
        reader_await(sensors->readers->pdata[i], deadline_us);
}

void sensors_sample(Sensors *sensors, Meter *meter, int64_t now_ns, gboolean all)
{
    for (guint i = 0; i < sensors->readers->len; i++) {
        reader_sample(sensors->readers->pdata[i], meter, now_ns, all);
        reader_drain(sensors->readers->pdata[i], meter, now_ns);
    }
}

Meter *sensors_start(Sensors *sensors, int64_t *start_ns)
{
    request_all(sensors);
    await_all(sensors);
    load_restart(&sensors->load);
    *start_ns = sensors->load.read_ns = clock_now_ns();
    Meter *meter = meter_new(sensors->channels, *start_ns);
    sensors_sample(sensors, meter, *start_ns, TRUE);
    sensors->load.io_bytes = 0;
    return meter;
}

void sensors_finish(Sensors *sensors, Meter *meter, int64_t end_ns)
{
    request_all(sensors);
    for (guint i = 0; i < sensors->readers->len; i++)
        reader_sample(sensors->readers->pdata[i], meter, end_ns, TRUE);
    await_all(sensors);
    for (guint i = 0; i < sensors->readers->len; i++)
        reader_drain(sensors->readers->pdata[i], meter, end_ns);
    meter_finish(meter, end_ns);
}

int64_t sensors_longest_period_ns(const Sensors *sensors)
{
    int64_t period_ns = INT64_MAX;
    for (guint i = 0; i < sensors->readers->len; i++)
        period_ns = MIN(period_ns, reader_longest_period_ns(sensors->readers->pdata[i]));
    return period_ns;
}

void sensors_share(Sensors *sensors, const Tenant *tenant, double *weights)
{
    for (guint i = 0; i < sensors->readers->len; i++)
        reader_share(sensors->readers->pdata[i], tenant, weights);
}

void sensors_describe_machine(const Sensors *sensors, json_t *document)
{
    const MachineFacts *machine = &sensors->machine;
    g_autofree char *type = g_strdup_printf(
        "%s, %d CPUs", *machine->cpu_name ? machine->cpu_name : "unknown", machine->cpus);
    json_object_set_new(document, "node_type", json_text(type));
    json_object_set_new(document, "machine",
                        json_pack("{so si si si sf sb}", "cpu", json_text(machine->cpu_name),
                                  "sockets", machine->sockets, "cores", machine->cores, "cpus",
                                  machine->cpus, "ram_gb", machine->ram_gb, "guest",
                                  machine->is_guest));
}
