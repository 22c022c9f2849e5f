#include "job/sensor_survey.h"

#include "base/flag.h"
#include "runs/store/record.h"

#define SURVEY_NS (300 * NS_PER_MS)
#define LONGEST_SURVEY_NS (6 * NS_PER_S)
#define SAMPLE_US (20 * G_TIME_SPAN_MILLISECOND)

/* Flags every sensor that could be unlocked. A run flags only those that would change its
 * figures. */
static void flag_remedies(const GArray *channels, json_t *flags)
{
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < channels->len; i++) {
        const Channel *channel = channel_at(channels, i);
        if (channel->remedy && g_hash_table_add(told, (gpointer)channel->remedy))
            flag_add(flags, FLAG_SENSOR_DENIED, "to unlock %s, %s", channel->name, channel->remedy);
    }
}

static void flag_no_sensor(const Sensors *sensors, json_t *flags)
{
    for (guint i = 0; i < sensors->channels->len; i++) {
        const Channel *channel = channel_at(sensors->channels, i);
        if (channel->component == COMPONENT_CPU && !channel->is_estimate)
            return;
    }
    flag_add(flags, FLAG_NO_SENSOR, "there is no processor sensor, so its energy is estimated; %s",
             sensors->machine.is_guest
                 ? "a virtual machine is not shown its host's"
                 : "on x86, have an administrator run 'modprobe intel_rapl_msr', or give a "
                   "container /sys/class/powercap and /sys/devices/virtual/powercap");
}

/* Whether to keep waiting for a channel that has no value yet. It gets three of its periods. */
static gboolean awaits_a_value(const GArray *channels, const Meter *meter, int64_t elapsed_ns)
{
    for (guint i = 0; i < channels->len && elapsed_ns < LONGEST_SURVEY_NS; i++) {
        const Channel *channel = channel_at(channels, i);
        if (!channel->denied && !channel->is_estimate && channel->role != ROLE_UNUSED &&
            !meter_has_value(meter, (int)i) && elapsed_ns < 3 * channel->refresh_ns + SURVEY_NS)
            return TRUE;
    }
    return FALSE;
}

json_t *survey_sensors(Sensors *sensors)
{
    gboolean is_live = !sysroot_is_capture(sensors->root);
    int64_t start_ns = 0;
    g_autoptr(Meter) meter = sensors_start(sensors, &start_ns);
    while (is_live && (clock_now_ns() - start_ns < SURVEY_NS ||
                       awaits_a_value(sensors->channels, meter, clock_now_ns() - start_ns))) {
        g_usleep(SAMPLE_US);
        sensors_sample(sensors, meter, clock_now_ns(), FALSE);
    }
    int64_t end_ns = clock_now_ns();
    sensors_finish(sensors, meter, end_ns);

    json_t *list = json_array();
    for (guint i = 0; i < sensors->channels->len; i++) {
        const Channel *channel = channel_at(sensors->channels, i);
        if (channel->is_estimate && channel->role == ROLE_UNUSED)
            continue;
        json_t *entry = record_describe_channel(sensors->channels, i);
        Total total = meter_total(meter, (int)i);
        if (channel->doubles >= 0)
            json_object_set_new(entry, "doubles",
                                json_string(channel_at(sensors->channels, channel->doubles)->name));
        if (is_live && !channel->denied && channel->role != ROLE_UNUSED && !channel->is_estimate &&
            !meter_has_value(meter, (int)i))
            json_object_set_new(entry, "silent", json_true());
        else if (is_live && total.is_known && !channel->denied)
            json_object_set_new(entry, "power_w",
                                json_real(1e3 * total.energy_uj / (double)(end_ns - start_ns)));
        json_array_append_new(list, entry);
    }

    json_t *flags = json_array();
    g_autoptr(json_t) faults = json_array();
    meter_flags(meter, faults);
    if (is_live)
        flags_copy_with_effect(flags, faults, EFFECT_SENSOR_FAULT);
    json_array_extend(flags, sensors->flags);
    flag_remedies(sensors->channels, flags);
    flag_no_sensor(sensors, flags);

    json_t *survey = json_pack("{si}", "format", RUN_FORMAT);
    sensors_describe_machine(sensors, survey);
    json_object_set_new(survey, "channels", list);
    json_object_set_new(survey, "flags", flags);
    return survey;
}
