#include "meter/stand_ins.h"

#include "meter/tree.h"

/* One socket can be idle while the others are busy, or the other way round. */
#define PEERS_LOW 0.3
#define PEERS_HIGH 3

static void add_stand_in(Track *track, Track *other, double weight)
{
    StandIn stand_in = {other, weight};
    g_array_append_val(track->stand_ins, stand_in);
}

/* A socket that was only not opened is taken to draw the mean of those that were, which is nearer
 * than a model is. FALSE if there are none. */
static gboolean add_peers(const GArray *channels, Track *tracks, Track *track)
{
    for (guint i = 0; i < channels->len; i++) {
        const Channel *other = channel_at(channels, i);
        if (other->role == ROLE_COUNTED && channel_is_sensor(other) &&
            other->component == track->channel->component)
            add_stand_in(track, &tracks[i], 1);
    }
    for (guint i = 0; i < track->stand_ins->len; i++)
        g_array_index(track->stand_ins, StandIn, i).weight /= track->stand_ins->len;
    return track->stand_ins->len > 0;
}

/* Where the processors are estimated, a node's meter that fails leaves the model of the rest. */
static void add_rest(const GArray *channels, Track *tracks, Track *track)
{
    for (guint i = 0; i < channels->len; i++) {
        const Channel *other = channel_at(channels, i);
        if (other->is_estimate && other->role == ROLE_STANDBY &&
            other->component == COMPONENT_OTHER)
            add_stand_in(track, &tracks[i], 1);
    }
}

void stand_ins_choose(const GArray *channels, Track *tracks, int index)
{
    Track *track = &tracks[index];
    const Channel *channel = channel_at(channels, index);
    if (channel->lacks_descriptor && channel->role == ROLE_COUNTED &&
        add_peers(channels, tracks, track))
        return;
    int doubled = channel->role == ROLE_STANDBY && channel->doubles >= 0 ? channel->doubles : index;
    for (int i = index + 1; i < (int)channels->len; i++) {
        const Channel *other = channel_at(channels, i);
        if (other->role == ROLE_STANDBY && other->doubles == doubled) {
            add_stand_in(track, &tracks[i], 1);
            return;
        }
    }

    /* The last sensor of a part has the stand-ins that the first would have had alone. */
    channel = channel_at(channels, doubled);
    int estimate = channel->role == ROLE_COUNTED ? tree_estimate_for(channels, channel) : -1;
    if (channel->role == ROLE_CONTAINER && !channel->whole)
        add_rest(channels, tracks, track);
    int n_sharing = 0;
    for (int i = 0; i < (int)channels->len && channel_is_added(channel); i++) {
        const Channel *other = channel_at(channels, i);
        if (other->role != ROLE_COUNTED)
            continue;
        n_sharing += estimate >= 0 && tree_estimate_for(channels, other) == estimate;
        for (int up = other->parent; up >= 0; up = channel_at(channels, up)->parent) {
            if (up == doubled)
                add_stand_in(track, &tracks[i], 1);
        }
    }
    if (estimate >= 0)
        add_stand_in(track, &tracks[estimate], 1.0 / MAX(n_sharing, 1));
}

Track *stand_in_of(const Track *track)
{
    if (track->stand_ins->len == 0)
        return NULL;
    Track *first = g_array_index(track->stand_ins, StandIn, 0).track;
    Track *next =
        !track_works(first) && first->channel->role == ROLE_STANDBY ? stand_in_of(first) : NULL;
    return next ? next : first;
}

Track *stand_in_sensor(const Track *track)
{
    Track *second = stand_in_of(track);
    return second && second->channel->role == ROLE_STANDBY && !second->channel->is_estimate &&
                   !second->channel->is_by_position && !track->channel->is_by_position &&
                   track_works(second)
               ? second
               : NULL;
}

static double stand_ins_at(const Track *track, int64_t time_ns)
{
    double sum_uj = 0;
    for (guint i = 0; i < track->stand_ins->len; i++) {
        StandIn stand_in = g_array_index(track->stand_ins, StandIn, i);
        sum_uj += stand_in.weight * filled_total_at(stand_in.track, time_ns);
    }
    return sum_uj;
}

double unchecked_total_at(Track *track, int64_t time_ns)
{
    Point last = series_last(&track->total_uj);
    if (track->is_silent && time_ns > last.time_ns)
        return last.value + stand_ins_at(track, time_ns) - track->stand_in_base_uj;
    return track_total_at(track, time_ns);
}

static double stretch_at(Track *track, const Stretch *stretch, int64_t time_ns)
{
    return stretch->offset_uj + (stretch->is_rejected ? stand_ins_at(track, time_ns)
                                                      : unchecked_total_at(track, time_ns));
}

double filled_total_at(Track *track, int64_t time_ns)
{
    for (guint i = track->stretches ? track->stretches->len : 0; i-- > 0;) {
        const Stretch *stretch = &g_array_index(track->stretches, Stretch, i);
        if (stretch->from.time_ns <= time_ns)
            return stretch_at(track, stretch, time_ns);
    }
    return unchecked_total_at(track, time_ns);
}

void stand_ins_cover_silence(Track *track, FaultKind why)
{
    track->is_silent = TRUE;
    track->silence = track->is_last_absurd ? FAULT_IMPLAUSIBLE : why;
    track->was_replaced |= track->is_last_absurd;
    track->stand_in_base_uj = stand_ins_at(track, series_last(&track->total_uj).time_ns);
}

void stand_ins_switch(Track *track, int64_t time_ns, gboolean is_rejected)
{
    Stretch stretch = {.from = {time_ns, filled_total_at(track, time_ns)},
                       .is_rejected = is_rejected};
    stretch.offset_uj = stretch.from.value - stretch_at(track, &stretch, time_ns);
    if (!track->stretches)
        track->stretches = g_array_new(FALSE, FALSE, sizeof(Stretch));
    g_array_append_val(track->stretches, stretch);
    track->is_rejected = is_rejected;
    track->was_replaced = TRUE;
}

void stand_ins_forget(Track *track, int64_t before_ns)
{
    while (track->stretches && track->stretches->len > 1 &&
           g_array_index(track->stretches, Stretch, 1).from.time_ns <= before_ns)
        g_array_remove_index(track->stretches, 0);
}

static Total doubt_of_estimate(double energy_uj, double low, double high)
{
    return (Total){.estimated_uj = energy_uj,
                   .low_uj = (low - 1) * energy_uj,
                   .high_uj = (high - 1) * energy_uj};
}

Total stand_ins_doubt(const Track *track, int64_t start_ns, Point from, Point to)
{
    double filled_uj = to.value - from.value;
    const Track *stand_in = stand_in_of(track);
    const Channel *model = stand_in && stand_in->channel->is_estimate ? stand_in->channel : NULL;
    gboolean is_container = track->channel->role == ROLE_CONTAINER;
    if (model && model->role == ROLE_STANDBY)
        return is_container ? doubt_of_estimate(filled_uj, model->joint_low, model->joint_high)
                            : doubt_of_estimate(filled_uj, model->low, model->high);
    if (stand_in && track->channel->lacks_descriptor)
        return doubt_of_estimate(filled_uj, PEERS_LOW, PEERS_HIGH);
    if (stand_in && track_works(stand_in) && !is_container)
        return (Total){0};
    /* Nothing is made up for the missing time, but the range allows for it. */
    double mean_uj_per_ns = from.value / (double)MAX(from.time_ns - start_ns, 1);
    return (Total){.high_uj =
                       MAX(0, mean_uj_per_ns * (double)(to.time_ns - from.time_ns) - filled_uj)};
}
