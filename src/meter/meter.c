#include "meter/meter.h"

#include <math.h>

#include "base/clock.h"
#include "meter/bounds.h"
#include "meter/fault_flags.h"
#include "meter/plausibility.h"
#include "meter/stand_ins.h"
#include "meter/standstill.h"

/* A container that averages over longer than this, and longer than the run, is not used. */
#define SLOW_WINDOW_NS (2 * NS_PER_S)

/* A sensor this slow is flagged, unless the run was long enough for ENOUGH_READINGS. */
#define COARSE_NS (500 * NS_PER_MS)
#define ENOUGH_READINGS 20

/* A GPU whose power sensor gives less than this is asleep. */
#define ASLEEP_W 0.01

struct Meter {
    GArray *channels;
    Track *tracks;
    int64_t start_ns, now_ns, forgotten_ns;
    int64_t resumed_ns, asleep_ns;
    int n_processors; /* the channels that the processors' energy is the sum of */
    MeterTap tap;
    gpointer tap_data;
};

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
        stand_ins_choose(channels, meter->tracks, (int)i);
        meter->n_processors +=
            track->channel->component == COMPONENT_CPU && track->channel->role == ROLE_COUNTED;
    }
    for (guint i = 0; i < channels->len; i++)
        plausibility_open_window(&meter->tracks[i], stand_in_sensor(&meter->tracks[i]), start_ns);
    return meter;
}

void meter_free(Meter *meter)
{
    for (guint i = 0; i < meter->channels->len; i++) {
        series_clear(&meter->tracks[i].total_uj);
        g_array_unref(meter->tracks[i].stand_ins);
        g_clear_pointer(&meter->tracks[i].stretches, g_array_unref);
    }
    g_array_unref(meter->channels);
    g_free(meter->tracks);
    g_free(meter);
}

/* The uncertainty that a channel's current silence has added so far. */
static Total doubt_of_silence(const Meter *meter, Track *track, int64_t now_ns)
{
    return stand_ins_doubt(track, meter->start_ns, series_last(&track->total_uj),
                           (Point){now_ns, unchecked_total_at(track, now_ns)});
}

/* The whole uncertainty of a channel that is rejected. */
static Total doubt_of_rejection(const Meter *meter, Track *track, int64_t now_ns)
{
    Point from = g_array_index(track->stretches, Stretch, track->stretches->len - 1).from;
    Total doubt = stand_ins_doubt(track, meter->start_ns, from,
                                  (Point){now_ns, filled_total_at(track, now_ns)});
    total_add(&doubt, &track->doubt_when_rejected, 1);
    return doubt;
}

/* Ends a silence. If a counter was only late, its step covers the silence and nothing is lost. */
static void end_silence(Meter *meter, Track *track, int64_t now_ns, double *step_uj,
                        double earlier_w)
{
    Point last = series_last(&track->total_uj);
    double filled_uj = unchecked_total_at(track, now_ns) - last.value;
    double expected_uj =
        earlier_w > 0 ? earlier_w * (double)(now_ns - last.time_ns) / 1e3 : filled_uj;
    Total doubt = doubt_of_silence(meter, track, now_ns);

    int64_t kept_ns = CLAMP(meter->forgotten_ns, last.time_ns, now_ns);
    double kept_uj = unchecked_total_at(track, kept_ns) - last.value;
    series_add(&track->total_uj, kept_ns, last.value + kept_uj);
    if (*step_uj > 0 && *step_uj >= expected_uj / 4) {
        *step_uj -= kept_uj;
    } else {
        series_add(&track->total_uj, now_ns, last.value + filled_uj);
        total_add(&track->doubt, &doubt, 1);
        track_note_fault(track, track->silence, last.time_ns, now_ns - last.time_ns);
        plausibility_open_window(track, stand_in_sensor(track), now_ns);
        if (track->channel->doubles >= 0)
            plausibility_open_window(&meter->tracks[track->channel->doubles], track, now_ns);
    }
    track->is_silent = track->is_last_absurd = FALSE;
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
    Track *second = stand_in_of(track);
    gboolean has_second = second && second->channel->role == ROLE_STANDBY &&
                          !second->channel->is_estimate && second->has_data;
    if (has_second)
        head_uj = filled_total_at(second, track->zero_ns);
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

/* A sensor's load is that of its own part. The model's is that of all processors, of which one may
 * be idle while the others are busy. */
static void note_load(Meter *meter, Track *track, double load)
{
    if (!track->channel->is_estimate) {
        plausibility_note_load(track, load);
        return;
    }
    for (guint i = 0; i < meter->channels->len; i++) {
        const Channel *channel = meter->tracks[i].channel;
        int n_parts = channel->component == COMPONENT_CPU ? MAX(meter->n_processors, 1) : 1;
        if (channel->min_w > 0)
            plausibility_note_load(&meter->tracks[i], MAX(0, 1 - (1 - load) * n_parts));
    }
}

/* The power of the measured parts inside a container. NAN if any of them has none now. */
static double power_inside_w(const Meter *meter, int container)
{
    double sum_w = 0;
    for (int i = 0; i < (int)meter->channels->len; i++) {
        const Channel *part = meter->tracks[i].channel;
        if (part->role != ROLE_COUNTED || !channel_is_sensor(part))
            continue;
        int up = part->parent;
        while (up >= 0 && up != container)
            up = meter->tracks[up].channel->parent;
        if (up == container)
            sum_w += meter_has_value(meter, i) ? meter_power_w(meter, i) : NAN;
    }
    return sum_w;
}

void meter_feed(Meter *meter, int channel, const Reading *reading)
{
    if (meter->tap)
        meter->tap(meter->tap_data, channel, reading);
    Track *track = &meter->tracks[channel];
    if (reading->rated_w > 0 && track->channel->rated_w == 0)
        bounds_narrow_to_gpu_limit(channel_at(meter->channels, channel), reading->rated_w);
    if (reading->has_load)
        note_load(meter, track, reading->load);
    if (track->channel->kind == CHANNEL_COUNTER) {
        feed_counter(meter, track, reading);
    } else {
        if (!bounds_allow(track->channel, reading->power_w)) {
            track_note_absurd(track, reading);
            return;
        }
        if (track->is_silent) {
            end_silence(meter, track, reading->time_ns, &(double){0}, 0);
            track->has_power = FALSE;
        }
        track_add_power(track, reading, meter->asleep_ns - track->asleep_ns);
        if (track->channel->role == ROLE_CONTAINER && !track->channel->whole && !track->is_rejected)
            standstill_note(track, reading, power_inside_w(meter, channel));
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
        stand_ins_cover_silence(track, FAULT_LOST);
}

gboolean meter_has_value(const Meter *meter, int channel)
{
    return meter->tracks[channel].has_data && track_works(&meter->tracks[channel]);
}

void meter_resume(Meter *meter, int64_t now_ns, int64_t slept_ns)
{
    meter->resumed_ns = now_ns;
    meter->asleep_ns += slept_ns;
    for (guint i = 0; slept_ns > 0 && i < meter->channels->len; i++)
        meter->tracks[i].window.void_until_ns = now_ns;
}

/* A sleeping GPU's counter stands still or gives no answer, and is right to. */
static void let_sleep(Track *track)
{
    const Track *second =
        track->channel->component == COMPONENT_GPU && track->channel->kind == CHANNEL_COUNTER
            ? stand_in_sensor(track)
            : NULL;
    if (!second || !second->has_power || second->power_w >= ASLEEP_W)
        return;
    series_add(&track->total_uj, second->read_ns, series_last(&track->total_uj).value);
    track->read_ns = MAX(track->read_ns, second->read_ns);
    track->has_data = TRUE;
}

/* Rejects a channel, or believes it again. Returns the time up to which that is decided. */
static int64_t judge(Meter *meter, Track *track, gboolean is_end)
{
    const Channel *channel = track->channel;
    if (track->is_silent || !track->has_data || channel->is_estimate ||
        channel->role == ROLE_DETAIL)
        return meter->now_ns;
    Window window = track->window;
    int64_t from_ns = MAX(window.from.time_ns, meter->forgotten_ns);
    Plausibility verdict = plausibility_judge(track, stand_in_sensor(track), meter->now_ns, is_end);
    if (verdict == WINDOW_IMPLAUSIBLE && !track->is_rejected) {
        track_note_fault(track, FAULT_IMPLAUSIBLE, from_ns, 0);
        track->doubt_when_rejected = window.doubt;
        stand_ins_switch(track, from_ns, TRUE);
    } else if (verdict == WINDOW_PLAUSIBLE && track->is_rejected) {
        /* The window may have begun while the channel was still wrong, so only the next is used. */
        int64_t to_ns = MAX(track->window.from.time_ns, from_ns);
        track->doubt = track->window.doubt = doubt_of_rejection(meter, track, to_ns);
        stand_ins_switch(track, to_ns, FALSE);
    }
    track->has_passed |= verdict == WINDOW_PLAUSIBLE;
    return verdict == WINDOW_SUSPECT && !track->is_rejected ? from_ns : meter->now_ns;
}

/* A second sensor comes after the first, and must be judged before it can speak against it. */
static int64_t judge_all(Meter *meter, gboolean is_end)
{
    int64_t decided_ns = meter->now_ns;
    for (guint i = meter->channels->len; i-- > 0;) {
        int64_t own_ns = judge(meter, &meter->tracks[i], is_end);
        decided_ns = MIN(decided_ns, own_ns);
    }
    return decided_ns;
}

int64_t meter_settle(Meter *meter, int64_t now_ns)
{
    meter->now_ns = now_ns;
    int64_t settled_ns = judge_all(meter, FALSE);
    for (guint i = 0; i < meter->channels->len; i++) {
        Track *track = &meter->tracks[i];
        if (track->is_silent)
            continue;
        let_sleep(track);
        int64_t moved_ns = series_last(&track->total_uj).time_ns;
        int64_t timeout_ns = track_timeout_ns(track);
        if (now_ns - MAX(track->read_ns, meter->resumed_ns) > timeout_ns) {
            stand_ins_cover_silence(track, FAULT_LOST);
        } else if (track->channel->kind == CHANNEL_COUNTER &&
                   track->read_ns - MAX(moved_ns, meter->resumed_ns) > timeout_ns) {
            judge(meter, track, TRUE);
            stand_ins_cover_silence(track, FAULT_STUCK);
        } else {
            settled_ns = MIN(settled_ns, moved_ns);
        }
    }
    return MAX(settled_ns, meter->forgotten_ns);
}

void meter_totals_at(Meter *meter, int64_t time_ns, double *totals_uj)
{
    for (guint i = 0; i < meter->channels->len; i++)
        totals_uj[i] = filled_total_at(&meter->tracks[i], time_ns);
}

void meter_forget(Meter *meter, int64_t before_ns)
{
    meter->forgotten_ns = before_ns;
    for (guint i = 0; i < meter->channels->len; i++) {
        series_forget(&meter->tracks[i].total_uj, before_ns);
        stand_ins_forget(&meter->tracks[i], before_ns);
    }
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
        stand_ins_cover_silence(track, is_short ? FAULT_SHORT : FAULT_STUCK);
    } else if (!track->has_data && channel->is_streamed && !track->problem && run_ns < overdue_ns) {
        stand_ins_cover_silence(track, FAULT_SHORT);
    } else if (!track->has_data || end_ns - track->read_ns > overdue_ns) {
        stand_ins_cover_silence(track, FAULT_LOST);
    } else if (channel->kind == CHANNEL_COUNTER &&
               end_ns - series_last(&track->total_uj).time_ns > overdue_ns) {
        stand_ins_cover_silence(track, FAULT_STUCK);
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
    judge_all(meter, TRUE);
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
    double energy_uj = MAX(0, filled_total_at(track, meter->now_ns));
    if (track->channel->is_estimate)
        return (Total){.is_known = TRUE,
                       .energy_uj = energy_uj,
                       .estimated_uj = energy_uj,
                       .low_uj = energy_uj * track->channel->low,
                       .high_uj = energy_uj * track->channel->high};

    double edge_uj = edge_error_uj(meter, track, energy_uj);
    Total total = {.is_known = track->is_rejected ? track->has_passed
                                                  : track->has_data || !track->is_silent,
                   .energy_uj = energy_uj,
                   .estimated_uj = 0,
                   .low_uj = energy_uj - edge_uj,
                   .high_uj = energy_uj + edge_uj};
    Total doubt =
        track->is_rejected ? doubt_of_rejection(meter, track, meter->now_ns) : track->doubt;
    total_add(&total, &doubt, 1);
    if (track->is_silent && !track->is_rejected) {
        doubt = doubt_of_silence(meter, track, meter->now_ns);
        total_add(&total, &doubt, 1);
    }
    double apart_uj = plausibility_disagreement_uj(track);
    *(apart_uj > 0 ? &total.high_uj : &total.low_uj) += apart_uj;
    double missed_uj = standstill_missed_uj(track);
    *(missed_uj > 0 ? &total.high_uj : &total.low_uj) += missed_uj;
    if (!total.is_known && track->stand_ins->len > 0) {
        int index = (int)(g_array_index(track->stand_ins, StandIn, 0).track - meter->tracks);
        total.is_known = (meter->tracks[index].channel->role == ROLE_STANDBY ||
                          track->channel->lacks_descriptor) &&
                         meter_total(meter, index).is_known;
    }
    total.low_uj = MAX(0, total.low_uj);
    return total;
}

void meter_flags(const Meter *meter, json_t *flags)
{
    for (guint i = 0; i < meter->channels->len; i++)
        flags_add_faults(flags, &meter->tracks[i], meter->start_ns);
    flags_add_denials(flags, meter->channels, meter->tracks);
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
    if (track->is_rejected && track->stand_ins->len > 0) {
        StandIn first = g_array_index(track->stand_ins, StandIn, 0);
        if (first.track->channel->role == ROLE_STANDBY)
            return first.weight * meter_power_w(meter, (int)(first.track - meter->tracks));
    }
    if (!track_works(track) || !track->has_data)
        return NAN;
    return track->channel->kind == CHANNEL_POWER ? track->power_w : track->counter.last_w;
}

void meter_set_tap(Meter *meter, MeterTap tap, gpointer data)
{
    meter->tap = tap;
    meter->tap_data = data;
}
