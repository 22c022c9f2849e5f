#include "meter/meter.h"

#include <math.h>

#include "base/clock.h"
#include "meter/fault_flags.h"
#include "meter/track.h"
#include "meter/tree.h"

/* A container that averages over longer than this, and longer than the run, is not used. */
#define SLOW_WINDOW_NS (2 * NS_PER_S)

/* A sensor this slow is flagged, unless the run was long enough for ENOUGH_READINGS. */
#define COARSE_NS (500 * NS_PER_MS)
#define ENOUGH_READINGS 20

struct Meter {
    GArray *channels;
    Track *tracks;
    int64_t start_ns, now_ns, forgotten_ns;
    int64_t resumed_ns, asleep_ns;
    MeterTap tap;
    gpointer tap_data;
};

static void add_stand_in(Track *track, int index, double weight)
{
    StandIn stand_in = {index, weight};
    g_array_append_val(track->stand_ins, stand_in);
}

static void choose_stand_ins(const GArray *channels, int index, Track *track)
{
    const Channel *channel = track->channel;
    int doubled = channel->role == ROLE_STANDBY && channel->doubles >= 0 ? channel->doubles : index;
    for (int i = index + 1; i < (int)channels->len; i++) {
        const Channel *other = channel_at(channels, i);
        if (other->role == ROLE_STANDBY && other->doubles == doubled) {
            add_stand_in(track, i, 1);
            return;
        }
    }

    int estimate = channel->role == ROLE_COUNTED ? tree_estimate_for(channels, channel) : -1;
    int n_sharing = 0;
    for (int i = 0; i < (int)channels->len && channel_is_added(channel); i++) {
        const Channel *other = channel_at(channels, i);
        if (other->role != ROLE_COUNTED)
            continue;
        n_sharing += estimate >= 0 && tree_estimate_for(channels, other) == estimate;
        for (int up = other->parent; up >= 0; up = channel_at(channels, up)->parent) {
            if (up == index)
                add_stand_in(track, i, 1);
        }
    }
    if (estimate >= 0)
        add_stand_in(track, estimate, 1.0 / MAX(n_sharing, 1));
}

Meter *meter_new(GArray *channels, int64_t start_ns)
{
    Meter *meter = g_new(Meter, 1);
    *meter = (Meter){.channels = g_array_ref(channels),
                     .tracks = g_new0(Track, channels->len),
                     .start_ns = start_ns,
                     .now_ns = start_ns,
                     .forgotten_ns = start_ns,
                     .resumed_ns = start_ns};
    for (guint i = 0; i < channels->len; i++) {
        Track *track = &meter->tracks[i];
        track->channel = track->counter.channel = channel_at(channels, i);
        track->read_ns = start_ns;
        track->is_silent = track->channel->denied || track->channel->role == ROLE_UNUSED;
        track->silence = FAULT_LOST;
        track->stand_ins = g_array_new(FALSE, FALSE, sizeof(StandIn));
        series_init(&track->total_uj, start_ns, 0);
        choose_stand_ins(channels, (int)i, track);
    }
    return meter;
}

void meter_free(Meter *meter)
{
    for (guint i = 0; i < meter->channels->len; i++) {
        series_clear(&meter->tracks[i].total_uj);
        g_array_unref(meter->tracks[i].stand_ins);
    }
    g_array_unref(meter->channels);
    g_free(meter->tracks);
    g_free(meter);
}

static double total_at(Meter *meter, Track *track, int64_t time_ns);

static double stand_ins_at(Meter *meter, const Track *track, int64_t time_ns)
{
    double sum_uj = 0;
    for (guint i = 0; i < track->stand_ins->len; i++) {
        StandIn stand_in = g_array_index(track->stand_ins, StandIn, i);
        sum_uj += stand_in.weight * total_at(meter, &meter->tracks[stand_in.track], time_ns);
    }
    return sum_uj;
}

static double total_at(Meter *meter, Track *track, int64_t time_ns)
{
    Point last = series_last(&track->total_uj);
    if (time_ns <= last.time_ns)
        return series_at(&track->total_uj, time_ns);
    if (track->is_silent)
        return last.value + stand_ins_at(meter, track, time_ns) - track->stand_in_base_uj;
    return last.value + track->power_w * (double)(time_ns - last.time_ns) / 1e3;
}

static void fall_silent(Meter *meter, Track *track, FaultKind why)
{
    Point last = series_last(&track->total_uj);
    track->is_silent = TRUE;
    track->silence = why;
    track->stand_in_base_uj = stand_ins_at(meter, track, last.time_ns);
}

/* The uncertainty that a channel's current silence has added so far. */
static Total doubt_of_silence(Meter *meter, Track *track, int64_t now_ns)
{
    Point last = series_last(&track->total_uj);
    double filled_uj = total_at(meter, track, now_ns) - last.value;
    if (track->stand_ins->len > 0 && track->channel->role != ROLE_CONTAINER) {
        int index = g_array_index(track->stand_ins, StandIn, 0).track;
        const Channel *stand_in = meter->tracks[index].channel;
        if (!stand_in->is_estimate)
            return (Total){0};
        return (Total){.estimated_uj = filled_uj,
                       .low_uj = (stand_in->low - 1) * filled_uj,
                       .high_uj = (stand_in->high - 1) * filled_uj};
    }
    /* Nothing is made up for the missing time, but the range allows for it. */
    double mean_uj_per_ns = last.value / (double)MAX(last.time_ns - meter->start_ns, 1);
    return (Total){.high_uj = MAX(0, mean_uj_per_ns * (double)(now_ns - last.time_ns) - filled_uj)};
}

/* Ends a silence. If a counter was only late, its step covers the silence and nothing is lost. */
static void end_silence(Meter *meter, Track *track, int64_t now_ns, double *step_uj,
                        double earlier_w)
{
    Point last = series_last(&track->total_uj);
    double filled_uj = total_at(meter, track, now_ns) - last.value;
    double expected_uj =
        earlier_w > 0 ? earlier_w * (double)(now_ns - last.time_ns) / 1e3 : filled_uj;
    Total doubt = doubt_of_silence(meter, track, now_ns);

    int64_t kept_ns = CLAMP(meter->forgotten_ns, last.time_ns, now_ns);
    double kept_uj = total_at(meter, track, kept_ns) - last.value;
    series_add(&track->total_uj, kept_ns, last.value + kept_uj);
    if (*step_uj > 0 && *step_uj >= expected_uj / 4) {
        *step_uj -= kept_uj;
    } else {
        series_add(&track->total_uj, now_ns, last.value + filled_uj);
        total_add(&track->doubt, &doubt, 1);
        track_note_fault(track, track->silence, last.time_ns, now_ns - last.time_ns);
    }
    track->is_silent = FALSE;
}

/* The first of a channel's stand-ins that still works, else the last. NULL if it has none. */
static Track *stand_in_of(const Meter *meter, const Track *track)
{
    if (track->stand_ins->len == 0)
        return NULL;
    Track *first = &meter->tracks[g_array_index(track->stand_ins, StandIn, 0).track];
    Track *next =
        first->is_silent && first->channel->role == ROLE_STANDBY ? stand_in_of(meter, first) : NULL;
    return next ? next : first;
}

/* Adjusts a counter's first step to begin at the meter's start, if its zero was read earlier or
 * later. */
static void align_first_step(Meter *meter, Track *track, CounterStep *step, int64_t time_ns)
{
    int64_t head_ns = track->zero_ns - meter->start_ns;
    double head_uj = step->energy_uj * (double)head_ns / (double)MAX(time_ns - track->zero_ns, 1);
    if (head_ns <= 0) {
        step->energy_uj += track->channel->is_streamed ? head_uj : 0;
        return;
    }
    /* One step of a counter gives a rougher power than a sensor of power does. */
    Track *second = stand_in_of(meter, track);
    gboolean has_second = second && second->channel->role == ROLE_STANDBY &&
                          !second->channel->is_estimate && second->has_data;
    if (has_second)
        head_uj = total_at(meter, second, track->zero_ns);
    series_add(&track->total_uj, track->zero_ns, head_uj);
    if (head_ns > track_late_ns(track)) {
        track_note_fault(track, FAULT_LATE, meter->start_ns, head_ns);
        track_note_guess(track, head_uj, head_uj);
    }
}

static void feed_counter(Meter *meter, Track *track, const Reading *reading)
{
    if (reading->time_ns <= meter->start_ns)
        track->counter.has_count = FALSE;
    if (!track->counter.has_count)
        track->zero_ns = reading->time_ns;
    double earlier_w = counter_recent_w(&track->counter);
    CounterStep step =
        counter_advance(&track->counter, reading->count, reading->time_ns - meter->asleep_ns);
    if (step.kind == STEP_NONE)
        return;
    if (track->is_silent && step.kind == STEP_RESET) {
        /* The stand-in has covered the time that the counter would bridge. */
        step.energy_uj -= step.guessed_uj;
        step.guessed_uj = step.unknown_uj = 0;
    }
    if (track->is_silent && !track->has_data && track->zero_ns > meter->start_ns)
        end_silence(meter, track, track->zero_ns, &(double){0}, 0);
    else if (track->is_silent)
        end_silence(meter, track, reading->time_ns, &step.energy_uj, earlier_w);
    else if (!track->has_data && step.kind == STEP_COUNTED)
        align_first_step(meter, track, &step, reading->time_ns);
    track_add_step(track, &step, reading->time_ns);
    /* A stream cannot be read on demand at the end, so it is extrapolated at its recent power. */
    if (track->channel->is_streamed)
        track->power_w = counter_recent_w(&track->counter);
}

static void note_reading(const Meter *meter, Track *track, int64_t time_ns)
{
    if (time_ns <= track->read_ns)
        return;
    if (track->channel->is_streamed && track->read_ns > meter->start_ns) {
        int64_t interval_ns = time_ns - track->read_ns;
        track->spacing_ns = track->interval_ns ? MIN(interval_ns, track->interval_ns) : 0;
        track->interval_ns = interval_ns;
    }
    track->read_ns = time_ns;
}

void meter_feed(Meter *meter, int channel, const Reading *reading)
{
    if (meter->tap)
        meter->tap(meter->tap_data, channel, reading);
    Track *track = &meter->tracks[channel];
    if (track->channel->kind == CHANNEL_COUNTER) {
        feed_counter(meter, track, reading);
    } else {
        if (!(reading->power_w >= 0 && reading->power_w <= track->channel->max_w))
            return;
        if (track->is_silent) {
            end_silence(meter, track, reading->time_ns, &(double){0}, 0);
            track->has_power = FALSE;
        }
        track_add_power(track, reading, meter->asleep_ns - track->asleep_ns);
    }
    note_reading(meter, track, reading->time_ns);
    track->asleep_ns = meter->asleep_ns;
    track->last_reading = *reading;
}

void meter_note_problem(Meter *meter, int channel, const char *problem, gboolean is_final)
{
    Track *track = &meter->tracks[channel];
    track->problem = problem;
    if (is_final && !track->is_silent)
        fall_silent(meter, track, FAULT_LOST);
}

gboolean meter_has_value(const Meter *meter, int channel)
{
    return meter->tracks[channel].has_data && !meter->tracks[channel].is_silent;
}

void meter_resume(Meter *meter, int64_t now_ns, int64_t slept_ns)
{
    meter->resumed_ns = now_ns;
    meter->asleep_ns += slept_ns;
}

int64_t meter_settle(Meter *meter, int64_t now_ns)
{
    int64_t settled_ns = meter->now_ns = now_ns;
    for (guint i = 0; i < meter->channels->len; i++) {
        Track *track = &meter->tracks[i];
        if (track->is_silent)
            continue;
        int64_t moved_ns = series_last(&track->total_uj).time_ns;
        int64_t timeout_ns = track_timeout_ns(track);
        if (now_ns - MAX(track->read_ns, meter->resumed_ns) > timeout_ns)
            fall_silent(meter, track, FAULT_LOST);
        else if (track->channel->kind == CHANNEL_COUNTER &&
                 track->read_ns - MAX(moved_ns, meter->resumed_ns) > timeout_ns)
            fall_silent(meter, track, FAULT_STUCK);
        else
            settled_ns = MIN(settled_ns, moved_ns);
    }
    return MAX(settled_ns, meter->forgotten_ns);
}

void meter_totals_at(Meter *meter, int64_t time_ns, double *totals_uj)
{
    for (guint i = 0; i < meter->channels->len; i++)
        totals_uj[i] = total_at(meter, &meter->tracks[i], time_ns);
}

void meter_forget(Meter *meter, int64_t before_ns)
{
    meter->forgotten_ns = before_ns;
    for (guint i = 0; i < meter->channels->len; i++)
        series_forget(&meter->tracks[i].total_uj, before_ns);
}

/* Checks a channel at the end. No more readings will come, so the timeout is shorter here. */
static void finish_track(Meter *meter, Track *track, int64_t end_ns)
{
    const Channel *channel = track->channel;
    int64_t run_ns = end_ns - meter->start_ns;
    int64_t overdue_ns = 3 * track_period_ns(track) + 200 * NS_PER_MS;

    CounterStep step = counter_finish(&track->counter);
    if (step.kind != STEP_NONE)
        track_add_step(track, &step, series_last(&track->total_uj).time_ns + step.lost_ns);

    if (track->window_ns > run_ns && channel->role == ROLE_CONTAINER &&
        track->window_ns > SLOW_WINDOW_NS) {
        series_clear(&track->total_uj);
        series_init(&track->total_uj, meter->start_ns, 0);
        track->has_data = FALSE;
        track->is_silent = TRUE;
        track->silence = FAULT_SLOW;
    } else if (!track->has_data && track->counter.has_count) {
        gboolean is_short = run_ns < 3 * channel->refresh_ns + 50 * NS_PER_MS;
        fall_silent(meter, track, is_short ? FAULT_SHORT : FAULT_STUCK);
    } else if (!track->has_data && channel->is_streamed && !track->problem && run_ns < overdue_ns) {
        fall_silent(meter, track, FAULT_SHORT);
    } else if (!track->has_data || end_ns - track->read_ns > overdue_ns) {
        fall_silent(meter, track, FAULT_LOST);
    } else if (channel->kind == CHANNEL_COUNTER &&
               end_ns - series_last(&track->total_uj).time_ns > overdue_ns) {
        fall_silent(meter, track, FAULT_STUCK);
    } else if (track->window_ns > run_ns) {
        track_note_fault(track, FAULT_SHORT, meter->start_ns, run_ns);
    } else if (track_resolution_ns(track) >= COARSE_NS &&
               run_ns < ENOUGH_READINGS * track_resolution_ns(track)) {
        track_note_fault(track, FAULT_FEW, meter->start_ns, run_ns);
    }
}

void meter_finish(Meter *meter, int64_t end_ns)
{
    meter_settle(meter, end_ns);
    for (guint i = 0; i < meter->channels->len; i++) {
        if (!meter->tracks[i].is_silent)
            finish_track(meter, &meter->tracks[i], end_ns);
    }
}

/* The error from the run's start and end falling between a sensor's updates. */
static double edge_error_uj(const Meter *meter, const Track *track, double energy_uj)
{
    const Channel *channel = track->channel;
    double run_ns = (double)MAX(meter->now_ns - meter->start_ns, 1);
    double resolution_ns = (double)track_resolution_ns(track);
    if (!track->has_data)
        return 0;
    if (channel->kind == CHANNEL_COUNTER || resolution_ns > run_ns)
        return energy_uj * MIN(1, resolution_ns / run_ns) + channel->unit_uj;
    return (track->most_w - track->least_w) * resolution_ns / 2 / 1e3;
}

Total meter_total(Meter *meter, int channel)
{
    Track *track = &meter->tracks[channel];
    double energy_uj = MAX(0, total_at(meter, track, meter->now_ns));
    if (track->channel->is_estimate)
        return (Total){.is_known = TRUE,
                       .energy_uj = energy_uj,
                       .estimated_uj = energy_uj,
                       .low_uj = energy_uj * track->channel->low,
                       .high_uj = energy_uj * track->channel->high};

    double edge_uj = edge_error_uj(meter, track, energy_uj);
    Total total = {.is_known = track->has_data || !track->is_silent,
                   .energy_uj = energy_uj,
                   .estimated_uj = 0,
                   .low_uj = energy_uj - edge_uj,
                   .high_uj = energy_uj + edge_uj};
    total_add(&total, &track->doubt, 1);
    if (track->is_silent) {
        Total doubt = doubt_of_silence(meter, track, meter->now_ns);
        total_add(&total, &doubt, 1);
    }
    if (!total.is_known && track->stand_ins->len > 0) {
        int index = g_array_index(track->stand_ins, StandIn, 0).track;
        total.is_known = meter->tracks[index].channel->role == ROLE_STANDBY &&
                         meter_total(meter, index).is_known;
    }
    total.low_uj = MAX(0, total.low_uj);
    return total;
}

void meter_flags(const Meter *meter, json_t *flags)
{
    for (guint i = 0; i < meter->channels->len; i++) {
        const Track *track = &meter->tracks[i];
        flags_add_faults(flags, track, stand_in_of(meter, track), meter->start_ns);
    }
    flags_add_denials(flags, meter->channels);
    if (meter->asleep_ns > 0)
        flags_add_sleep(flags, meter->asleep_ns);
}

Reading meter_last_reading(const Meter *meter, int channel)
{
    return meter->tracks[channel].last_reading;
}

double meter_power_w(const Meter *meter, int channel)
{
    const Track *track = &meter->tracks[channel];
    if (track->is_silent || !track->has_data)
        return NAN;
    return track->channel->kind == CHANNEL_POWER ? track->power_w : track->counter.last_w;
}

void meter_set_tap(Meter *meter, MeterTap tap, gpointer data)
{
    meter->tap = tap;
    meter->tap_data = data;
}
