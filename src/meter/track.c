#include "meter/track.h"

#include "base/clock.h"

/* A GPU's driver that is not kept loaded takes seconds to give its first reading. */
#define FIRST_TIMEOUT_NS (5 * NS_PER_S)

int64_t track_period_ns(const Track *track)
{
    return MAX(MAX(track->channel->refresh_ns, track->channel->period_ns), track->spacing_ns);
}

int64_t track_resolution_ns(const Track *track)
{
    return MAX(track->spacing_ns ? track->spacing_ns : track->channel->refresh_ns,
               track->window_ns);
}

int64_t track_timeout_ns(const Track *track)
{
    gboolean has_reported = track->has_data || track->counter.has_count;
    return MAX(has_reported ? NS_PER_S : FIRST_TIMEOUT_NS, 3 * track_period_ns(track));
}

int64_t track_late_ns(const Track *track)
{
    return track_period_ns(track) + 250 * NS_PER_MS;
}

void track_note_fault(Track *track, FaultKind kind, int64_t from_ns, int64_t lost_ns)
{
    Fault *fault = &track->faults[kind];
    if (fault->count++ == 0)
        fault->first_ns = from_ns;
    fault->lost_ns += lost_ns;
}

void track_note_guess(Track *track, double guessed_uj, double unknown_uj)
{
    track->doubt.estimated_uj += guessed_uj;
    track->doubt.low_uj -= guessed_uj;
    track->doubt.high_uj += unknown_uj;
}

void track_note_absurd(Track *track, const Reading *reading)
{
    if (track->faults[FAULT_IMPLAUSIBLE].count == 0)
        track->implausible_w = reading->power_w;
    track_note_fault(track, FAULT_IMPLAUSIBLE, reading->time_ns, 0);
    track->is_last_absurd = TRUE;
}

void track_add_step(Track *track, const CounterStep *step, int64_t time_ns)
{
    Point last = series_last(&track->total_uj);
    if (step->kind != STEP_COUNTED) {
        track_note_fault(track, step->kind == STEP_RESET ? FAULT_RESET : FAULT_GAP, last.time_ns,
                         step->lost_ns);
        track_note_guess(track, step->guessed_uj, step->unknown_uj);
    }
    series_add(&track->total_uj, time_ns, last.value + step->energy_uj);
    track->has_data = TRUE;
}

/* An averaged reading is placed at the middle of its window, which it describes best. */
void track_add_power(Track *track, const Reading *reading, int64_t slept_ns)
{
    int64_t middle_ns = reading->time_ns - reading->window_ns / 2;
    double power_w = reading->power_w;
    Point last = series_last(&track->total_uj);
    gboolean is_first = !track->has_data;
    track->least_w = track->has_data ? MIN(track->least_w, power_w) : power_w;
    track->most_w = MAX(track->most_w, power_w);

    if (middle_ns > last.time_ns) {
        double from_w = power_w;
        if (track->has_power && middle_ns > track->power_ns) {
            double along =
                (double)(last.time_ns - track->power_ns) / (double)(middle_ns - track->power_ns);
            from_w = track->power_w + MAX(along, 0) * (power_w - track->power_w);
        }
        int64_t awake_ns = MAX(0, middle_ns - last.time_ns - slept_ns);
        double step_uj = (from_w + power_w) / 2 * (double)awake_ns / 1e3;
        if (awake_ns > (is_first ? track_late_ns(track) : track_timeout_ns(track))) {
            track_note_fault(track, is_first ? FAULT_LATE : FAULT_GAP, last.time_ns, awake_ns);
            track_note_guess(track, step_uj, step_uj);
        } else if (track->is_last_absurd) {
            double swing_uj = (track->most_w - track->least_w) / 2 * (double)awake_ns / 1e3;
            total_add(&track->doubt, &(Total){.low_uj = -swing_uj, .high_uj = swing_uj}, 1);
        }
        series_add(&track->total_uj, middle_ns, last.value + step_uj);
    }
    track->has_data = track->has_power = TRUE;
    track->is_last_absurd = FALSE;
    track->power_ns = middle_ns;
    track->power_w = power_w;
    track->window_ns = reading->window_ns;
}
