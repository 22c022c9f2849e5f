#include "meter/fault_flags.h"

#include "base/clock.h"
#include "base/flag.h"
#include "base/quantity.h"
#include "meter/plausibility.h"
#include "meter/stand_ins.h"
#include "meter/standstill.h"
#include "meter/tree.h"

static QuantityText duration(int64_t time_ns)
{
    return quantity_format(ns_to_s(time_ns), UNIT_S);
}

static QuantityText mean_power(double energy_uj, int64_t time_ns)
{
    return quantity_format(1e3 * energy_uj / (double)time_ns, UNIT_W);
}

static const char *what_stands_in(const Track *stand_in)
{
    if (!stand_in || stand_in->channel->role != ROLE_STANDBY)
        return "it is left out";
    if (stand_in->channel->is_estimate)
        return "it is estimated instead";
    if (!track_works(stand_in))
        return "it is left out";
    return channel_text("%s is used instead", stand_in->channel->name);
}

static void add_fault(json_t *flags, const Track *track, FaultKind kind, const Fault *fault,
                      const char *outcome)
{
    const char *name = track->channel->name;
    QuantityText at = duration(fault->first_ns), lost = duration(fault->lost_ns);
    switch (kind) {
    case FAULT_RESET:
        flag_add(flags, FLAG_COUNTER_RESET, "%s restarted at %s%s; %s were bridged", name, at.text,
                 fault->count > 1 ? " and later" : "", lost.text);
        break;
    case FAULT_GAP:
        flag_add(flags, FLAG_SAMPLING_GAP, "%s was not read for %s from %s, so %s", name, lost.text,
                 at.text,
                 track->channel->kind == CHANNEL_COUNTER ? "the number of wraps is a guess"
                                                         : "its power then is a guess");
        break;
    case FAULT_STUCK:
        flag_add(flags, FLAG_COUNTER_STUCK, "%s stood still from %s; for that time %s", name,
                 at.text, outcome);
        break;
    case FAULT_LOST:
        flag_add(flags, FLAG_SENSOR_LOST, "%s gave no usable reading from %s%s; for that time %s",
                 name, at.text, track->problem ? channel_text(" (%s)", track->problem) : "",
                 outcome);
        break;
    case FAULT_IMPLAUSIBLE:
        flag_add(flags, FLAG_SENSOR_IMPLAUSIBLE,
                 "%s gave %s at %s%s, which cannot be true; for that time %s", name,
                 quantity_format(track->implausible_w, UNIT_W).text, at.text,
                 fault->count > 1 ? " and later" : "",
                 track->was_replaced ? outcome : "its other readings are used");
        break;
    case FAULT_LATE:
        flag_add(
            flags, FLAG_SENSOR_LATE,
            "%s gave its first reading after %s; until then it is taken to have drawn the same",
            name, lost.text);
        break;
    case FAULT_FEW:
        flag_add(flags, FLAG_FEW_READINGS,
                 "%s has a value only every %s, which is %.0f%% of this run; briefer "
                 "changes, and the run's two ends, are blurred",
                 name, duration(track_resolution_ns(track)).text,
                 100 * (double)track_resolution_ns(track) / (double)MAX(fault->lost_ns, 1));
        break;
    case FAULT_SHORT:
        flag_add(flags, FLAG_SHORT_RUN, "the run was too short for %s; %s", name,
                 track->has_data ? "its readings include time before the start" : outcome);
        break;
    default:
        flag_add(flags, FLAG_SLOW_METER, "%s averages over %s, which is longer than the run; %s",
                 name, duration(track->window_ns).text, outcome);
    }
}

void flags_add_faults(json_t *flags, const Track *track, int64_t start_ns)
{
    const Channel *channel = track->channel;
    if (!channel_is_added(channel) || channel->denied || channel->is_estimate)
        return;
    for (FaultKind kind = 0; kind < N_FAULTS; kind++) {
        Fault fault = track->faults[kind];
        if (fault.count == 0 && track->is_silent && track->silence == kind)
            fault = (Fault){1, series_last(&track->total_uj).time_ns};
        fault.first_ns = MAX(0, fault.first_ns - start_ns);
        if (fault.count > 0)
            add_fault(flags, track, kind, &fault, what_stands_in(stand_in_of(track)));
    }
    if (standstill_missed_uj(track) != 0)
        flag_add(flags, FLAG_COUNTER_STUCK,
                 "%s stood still from %s while the parts inside it changed; the range allows for "
                 "what it missed",
                 channel->name, duration(MAX(0, track->standstill.first_ns - start_ns)).text);
    const Comparison *sum = &track->compared;
    if (plausibility_disagreement_uj(track) != 0)
        flag_add(flags, FLAG_SENSORS_DISAGREE,
                 "%s gave %s and %s gave %s for the same part; the first is used, and the range "
                 "covers both",
                 channel->name, mean_power(sum->own_uj, sum->time_ns).text,
                 sum->second->channel->name, mean_power(sum->second_uj, sum->time_ns).text);
}

/* The channels, with those that are implausible marked as covering nothing. */
static GArray *without_implausible(const GArray *channels, const Track *tracks)
{
    GArray *copy = g_array_append_vals(channels_new(), channels->data, channels->len);
    for (guint i = 0; i < copy->len; i++)
        channel_at(copy, i)->is_fragment |= tracks[i].was_replaced && !track_works(&tracks[i]);
    return copy;
}

/* Adds one flag, with the first remedy, for each component whose sensor cannot be read. The sources
 * under `other` are unrelated, so each gets its own flag. */
void flags_add_denials(json_t *flags, const GArray *all, const Track *tracks)
{
    g_autoptr(GArray) channels = without_implausible(all, tracks);
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
    gboolean is_told[N_COMPONENTS] = {FALSE};
    for (guint i = 0; i < channels->len; i++) {
        const Channel *channel = channel_at(channels, i);
        if (!channel->remedy || !tree_is_missed(channels, channel))
            continue;
        gboolean is_new = g_hash_table_add(told, (gpointer)channel->remedy);
        if (is_new && !is_told[channel->component])
            flag_add(flags, FLAG_SENSOR_DENIED, "cannot read %s (%s); to measure it, %s",
                     channel->name, channel->denied, channel->remedy);
        is_told[channel->component] = channel->component != COMPONENT_OTHER;
    }
}

void flags_add_sleep(json_t *flags, int64_t asleep_ns)
{
    flag_add(flags, FLAG_SAMPLING_GAP,
             "the machine slept for %s, and its energy then is not counted",
             duration(asleep_ns).text);
}
