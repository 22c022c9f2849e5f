#include "meter/sensors/sensors.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/flag.h"
#include "meter/bounds.h"
#include "meter/sensors/calibration_file.h"
#include "meter/sensors/machine.h"
#include "meter/sensors/placement.h"
#include "meter/sensors/reader.h"
#include "meter/tree.h"

/* The longest that a slow sensor may hold up the start of a job, or its summary. */
#define EDGE_TIMEOUT_US (500 * G_TIME_SPAN_MILLISECOND)

/* How long a source has to declare its channels. A collector gets longer: it may be a script, and
 * its channels cannot be predicted. */
#define OPEN_TIMEOUT_S 0.25
#define COLLECTOR_TIMEOUT_S 1
#define FULL_TIMEOUT_S 10

typedef struct {
    double timeout_s, least_timeout_s;
    gboolean per_core;
} SensorsConfig;

static SensorsConfig read_settings(const Config *config, SensorsFlags options, json_t *flags)
{
    SensorsConfig settings = {.timeout_s = -1};
    g_autoptr(GError) error = NULL;
    if (!config_check_keys(config, "sensors",
                           (const char *[]){"patience", "per-core", "calibration", NULL}, &error) ||
        !config_get_quantity(config, "sensors", "patience", UNIT_S, &settings.timeout_s, &error) ||
        !config_get_boolean(config, "sensors", "per-core", &settings.per_core, &error))
        flag_add(flags, FLAG_BAD_SETTING, "%s", error->message);
    settings.per_core |= (options & SENSORS_PER_CORE) != 0;
    settings.least_timeout_s =
        options & (SENSORS_DUPLICATES | SENSORS_WAIT_FOR_SLOW) ? FULL_TIMEOUT_S : 0;
    return settings;
}

static int64_t deadline_us(const SensorsConfig *settings, const Source *source)
{
    double usual_s = source->is_configured ? COLLECTOR_TIMEOUT_S : OPEN_TIMEOUT_S;
    double timeout_s = settings->timeout_s >= 0 ? settings->timeout_s : usual_s;
    return g_get_monotonic_time() +
           (int64_t)(1e6 * CLAMP(timeout_s, settings->least_timeout_s, 3600));
}

/* The instances of a source start together, so that their delays do not add up. */
static void add_source(Sensors *sensors, const Source *source, Discovery discovery,
                       const SensorsConfig *settings)
{
    guint first = sensors->readers->len, first_channel = sensors->channels->len;
    g_auto(GStrv) names =
        source->is_configured ? config_names(sysroot_config(sensors->root), source->name) : NULL;
    for (guint i = 0; i < (names ? g_strv_length(names) : 1); i++) {
        discovery.instance = names ? g_intern_string(names[i]) : NULL;
        SourceReader *reader = reader_open(source, &discovery);
        if (reader)
            g_ptr_array_add(sensors->readers, reader);
    }
    int64_t until_us = deadline_us(settings, source);
    for (guint i = first; i < sensors->readers->len; i++)
        reader_declare(sensors->readers->pdata[i], sensors->channels, until_us);
    for (guint i = first_channel; i < sensors->channels->len; i++) {
        Channel *channel = channel_at(sensors->channels, i);
        const Gpu *gpu = gpus_of_part(sensors->gpus, channel->part);
        channel->includes_cpu = gpu && gpu->is_socket;
    }
}

/* A guest's sensors may show only its part of the host's power. */
static void set_bounds(GArray *channels, const MachineFacts *machine, const GPtrArray *gpus)
{
    gboolean is_x86 =
        !machine->is_guest && (strstr(machine->vendor, "Intel") || machine_is_amd(machine));
    int sockets = MAX(machine->sockets, 1);
    for (guint i = 0; i < channels->len; i++) {
        Channel *channel = channel_at(channels, i);
        if (channel->is_estimate)
            continue;
        bounds_set(channel);
        if (!machine->is_guest)
            bounds_narrow_to_node(channel, sockets, (int)gpus->len);
        if (is_x86)
            bounds_narrow_to_x86(channel, (Processors){.sockets = sockets,
                                                       .cores = machine->cores / sockets,
                                                       .threads = machine->cpus / sockets,
                                                       .tdp_w = machine->tdp_w});
        const Gpu *gpu = gpus_of_part(gpus, channel->part);
        const char *model = gpu && gpu->model ? gpu->model : channel->label;
        if (model)
            bounds_narrow_to_gpu_model(channel, model);
    }
}

Sensors *sensors_open(Sysroot *root, SensorsFlags options)
{
    Sensors *sensors = g_new(Sensors, 1);
    *sensors = (Sensors){.root = root,
                         .machine = machine_describe(root),
                         .channels = channels_new(),
                         .readers = g_ptr_array_new(),
                         .gpus = gpus_list(root),
                         .flags = json_array()};
    load_open(&sensors->load, root);
    SensorsConfig settings = read_settings(sysroot_config(root), options, sensors->flags);
    sensors->is_per_core = settings.per_core;
    sensors->calibration = calibration_find(root, &sensors->machine, sensors->flags);

    Discovery discovery = {.root = root,
                           .machine = &sensors->machine,
                           .load = &sensors->load,
                           .earlier = sensors->channels,
                           .wants_duplicates = (options & SENSORS_DUPLICATES) != 0,
                           .wants_cores = settings.per_core,
                           .gpus = sensors->gpus,
                           .calibration = sensors->calibration};
    for (const Source *const *source = SOURCES; *source; source++)
        add_source(sensors, *source, discovery, &settings);
    if (gpus_numbers_are_unclear(sensors->gpus, environ))
        flag_add(
            sensors->flags, FLAG_GPUS_UNCLEAR,
            "the GPUs are unlike, so CUDA's numbers may not follow the bus; the job is charged "
            "for those that it is seen to use, and until then by the bus's order (name them by "
            "UUID, or set CUDA_DEVICE_ORDER=PCI_BUS_ID)");
    placement_assign(root, sensors->channels, sensors->flags);
    set_bounds(sensors->channels, &sensors->machine, sensors->gpus);
    tree_arrange(sensors->channels);
    placement_flag_unplaced(sensors->channels, sensors->flags);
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
    g_ptr_array_unref(sensors->gpus);
    g_clear_pointer(&sensors->calibration, calibration_free);
    json_decref(sensors->flags);
    load_close(&sensors->load);
    sysroot_free(sensors->root);
    g_free(sensors);
}

static void request_all(Sensors *sensors, gboolean is_end)
{
    for (guint i = 0; i < sensors->readers->len; i++)
        reader_request(sensors->readers->pdata[i], is_end);
}

static void await_all(Sensors *sensors)
{
    int64_t until_us = g_get_monotonic_time() + EDGE_TIMEOUT_US;
    for (guint i = 0; i < sensors->readers->len; i++)
        reader_await(sensors->readers->pdata[i], until_us);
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
    request_all(sensors, FALSE);
    await_all(sensors);
    load_restart(&sensors->load);
    *start_ns = sensors->load.read_ns = clock_now_ns();
    Meter *meter = meter_new(sensors->channels, *start_ns);
    sensors_sample(sensors, meter, *start_ns, TRUE);
    sensors->load.io_bytes = sensors->load.read_bytes = sensors->load.written_bytes = 0;
    return meter;
}

void sensors_finish(Sensors *sensors, Meter *meter, int64_t end_ns)
{
    request_all(sensors, TRUE);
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

void sensors_share(Sensors *sensors, const MeasuredJob *measured_job, double *weights)
{
    for (guint i = 0; sensors->gpus->len > 0 && i < sensors->channels->len; i++) {
        const Channel *channel = channel_at(sensors->channels, i);
        double share = channel->component == COMPONENT_GPU && channel->role == ROLE_COUNTED
                           ? gpus_share(sensors->gpus, channel->part, measured_job)
                           : -1;
        if (share >= 0)
            weights[i] = share;
    }
    for (guint i = 0; i < sensors->readers->len; i++)
        reader_share(sensors->readers->pdata[i], measured_job, weights);
}

NodeModel sensors_model(const Sensors *sensors)
{
    return calibration_model(sensors->calibration, &sensors->machine);
}

void sensors_describe_machine(const Sensors *sensors, json_t *document)
{
    const MachineFacts *machine = &sensors->machine;
    g_autofree char *name = machine_processor_name(machine);
    g_autofree char *type = g_strdup_printf("%s, %d CPUs", name, machine->cpus);
    json_object_set_new(document, "node_type", json_text(type));
    json_object_set_new(document, "machine",
                        json_pack("{so si si si sf sb}", "cpu", json_text(machine->cpu_name),
                                  "sockets", machine->sockets, "cores", machine->cores, "cpus",
                                  machine->cpus, "ram_gb", machine->ram_gb, "guest",
                                  machine->is_guest));
}
