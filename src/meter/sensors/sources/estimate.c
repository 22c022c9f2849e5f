/* Estimates of the processors, the memory and the rest of the machine, from its load. tree_arrange
 * decides which are counted, and which only stand by in case a sensor fails. */
#include "meter/sensors/modelled.h"

/* CPU time comes in ticks of 10 ms, so over less than this the load is mostly noise. */
#define FINE_PERIOD_NS (100 * NS_PER_MS)

typedef struct {
    PowerCurve curve;
    Modelled modelled;
    double spent_s; /* the CPU time that has been converted to energy */
} Part;

typedef struct {
    Load *load;
    int cpus;
    Part parts[3];
} Estimate;

static gpointer estimate_open(Discovery *discovery)
{
    static const char *const names[] = {"cpu", "dram", "other"};
    NodeModel model = calibration_model(discovery->calibration, discovery->machine);
    Estimate *estimate = g_new(Estimate, 1);
    *estimate = (Estimate){
        discovery->load, discovery->machine->cpus, {{model.cpu}, {model.dram}, {model.rest}}};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const PowerCurve *curve = &estimate->parts[i].curve;
        Channel channel = modelled_channel(names[i], names[i], curve->low, curve->high);
        channel.joint_low = model.wall.low;
        channel.joint_high = model.wall.high;
        channel.is_calibrated = discovery->calibration && discovery->calibration->has_part[i];
        channel.label = channel.is_calibrated ? "from the load, as calibrated" : "from the load";
        if (!channels_have_sensor(discovery->earlier, "cpu"))
            channel.period_ns = FINE_PERIOD_NS;
        discovery_add(discovery, channel);
    }
    return estimate;
}

static gboolean estimate_read(gpointer state, guint index, Reading *reading)
{
    Estimate *estimate = state;
    Part *part = &estimate->parts[index];
    double time_s = modelled_lap_s(&part->modelled);
    double cpu_s = load_cpu_s(estimate->load, reading->time_ns);

    /* CPU time that is reported late, and does not fit this interval, goes to the next. */
    double used_s = CLAMP(cpu_s - part->spent_s, 0, time_s * estimate->cpus);
    part->spent_s = MIN(part->spent_s + used_s, cpu_s);
    double busy = time_s > 0 ? used_s / (time_s * estimate->cpus) : 0;
    reading->has_load = index == 0 && time_s >= ns_to_s(FINE_PERIOD_NS) * 0.9;
    reading->load = busy;
    modelled_add(&part->modelled, power_curve_at(&part->curve, busy) * time_s, reading);
    return TRUE;
}

const Source ESTIMATE_SOURCE = {
    .name = "model",
    .open = estimate_open,
    .read = estimate_read,
    .close = g_free,
};
