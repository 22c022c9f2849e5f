#include "meter/plausibility.h"

#include <math.h>

#include "base/clock.h"

#define WINDOW_NS (2 * NS_PER_S)
#define READINGS_PER_WINDOW 4

/* A reading's time can be off by this much on a busy machine. */
#define JITTER_NS (100 * NS_PER_MS)

/* Some sensors give a mean over the last second, and do not say so. */
#define HIDDEN_LAG_NS (NS_PER_S / 2)

/* Two honest sensors differ, as before and after a power supply or a voltage regulator. */
#define AGREEMENT 0.2
#define AGREEMENT_W 1

/* Of two sensors that are this many times apart, the lower is wrong if it shows next to nothing, or
 * if the part is busy and the higher fits its rating. Otherwise either may be right. */
#define GROSS_RATIO 10
#define NEXT_TO_NOTHING_W 2
#define BUSY_LOAD 0.8
#define FITTING_RATINGS 1.25

static double energy_uj(double power_w, int64_t time_ns)
{
    return power_w * (double)time_ns / 1e3;
}

/* A reset is left out: it loses only a moment, and a counter that jitters has one after another. */
static int64_t guessed_ns(const Track *track)
{
    int64_t sum_ns = 0;
    for (FaultKind kind = 0; kind < N_FAULTS; kind++)
        sum_ns += kind == FAULT_RESET ? 0 : track->faults[kind].lost_ns;
    return sum_ns;
}

void plausibility_open_window(Track *track, Track *second, int64_t time_ns)
{
    track->window = (Window){
        .from = {time_ns, track_total_at(track, time_ns)},
        .doubt = track->doubt,
        .second = second,
        .second_from_uj = second ? track_total_at(second, time_ns) : 0,
        .guessed_ns = second ? guessed_ns(track) + guessed_ns(second) : 0,
    };
}

void plausibility_note_load(Track *track, double load)
{
    Window *window = &track->window;
    window->least_load = window->has_load ? MIN(window->least_load, load) : load;
    window->has_load = TRUE;
}

/* The time by which a counter can be behind or ahead. */
static int64_t counter_lag_ns(const Track *track)
{
    return track->channel->kind == CHANNEL_COUNTER ? track_resolution_ns(track) : 0;
}

/* The most by which one sensor of a pair can be off, only because of when it was read. */
static double timing_error_uj(const Track *track, double total_uj, const Comparison *pair,
                              const Track *other)
{
    double mean_w = 1e3 * total_uj / (double)pair->time_ns;
    gboolean is_counter = track->channel->kind == CHANNEL_COUNTER;
    double swing_w =
        is_counter ? MAX(0, track->counter.peak_w - mean_w) : track->most_w - track->least_w;
    return energy_uj(swing_w,
                     track_resolution_ns(track) + track_resolution_ns(other) + HIDDEN_LAG_NS) +
           energy_uj(mean_w, counter_lag_ns(track)) + (is_counter ? track->channel->unit_uj : 0);
}

static double pair_error_uj(const Track *track, const Comparison *pair)
{
    return timing_error_uj(track, pair->own_uj, pair, pair->second) +
           timing_error_uj(pair->second, pair->second_uj, pair, track);
}

static gboolean is_next_to_nothing(double total_uj, int64_t time_ns)
{
    return total_uj < energy_uj(NEXT_TO_NOTHING_W, time_ns);
}

/* `caution` is 1 to allow for every error of timing, and 0 to allow for none. */
static gboolean is_out_of_bounds(const Track *track, const Comparison *pair, int caution,
                                 gboolean has_floor)
{
    const Channel *channel = track->channel;
    /* The load is squared because a part that is seldom busy can run at its lowest clock. */
    double load = track->window.least_load;
    double floor_w = channel->min_w + load * load * (channel->busy_min_w - channel->min_w);
    int64_t lag_ns = counter_lag_ns(track) * 2 * caution;
    double unit_uj = channel->kind == CHANNEL_COUNTER ? caution * channel->unit_uj : 0;
    return (has_floor && pair->own_uj + unit_uj < energy_uj(floor_w, pair->time_ns - lag_ns)) ||
           pair->own_uj - unit_uj >
               energy_uj(channel->max_w, pair->time_ns + lag_ns + caution * JITTER_NS);
}

/* With no `caution`, the ratio alone is enough to suspect the lower. */
static gboolean is_outvoted(const Track *track, const Comparison *pair, int caution)
{
    if (!pair->second || is_next_to_nothing(pair->second_uj, pair->time_ns))
        return FALSE;
    gboolean is_second_likely =
        track->window.least_load >= BUSY_LOAD &&
        pair->second_uj <= energy_uj(FITTING_RATINGS * track->channel->rated_w, pair->time_ns);
    return GROSS_RATIO * pair->own_uj < pair->second_uj - caution * pair_error_uj(track, pair) &&
           (!caution || is_second_likely || is_next_to_nothing(pair->own_uj, pair->time_ns));
}

/* A power is extrapolated to the end of a run. A counter is known only up to its last step. */
static int64_t known_until_ns(const Track *track, int64_t now_ns, gboolean is_end)
{
    return is_end && track->channel->kind == CHANNEL_POWER
               ? now_ns
               : MIN(now_ns, series_last(&track->total_uj).time_ns);
}

static Comparison measure_window(Track *track, Track *second, int64_t to_ns)
{
    const Window *window = &track->window;
    Comparison pair = {.time_ns = to_ns - window->from.time_ns,
                       .own_uj = track_total_at(track, to_ns) - window->from.value};
    if (second && second == window->second &&
        guessed_ns(track) + guessed_ns(second) == window->guessed_ns) {
        pair.second = second;
        pair.second_uj = track_total_at(second, to_ns) - window->second_from_uj;
    }
    return pair;
}

static void add_comparison(Comparison *sum, const Comparison *pair)
{
    if (!pair->second || (is_next_to_nothing(pair->second_uj, pair->time_ns) &&
                          GROSS_RATIO * pair->second_uj < pair->own_uj))
        return;
    sum->second = pair->second;
    sum->time_ns += pair->time_ns;
    sum->own_uj += pair->own_uj;
    sum->second_uj += pair->second_uj;
}

Plausibility plausibility_judge(Track *track, Track *second, int64_t now_ns, gboolean is_end)
{
    int64_t to_ns = known_until_ns(track, now_ns, is_end);
    int64_t resolution_ns = track_resolution_ns(track);
    if (second) {
        to_ns = MIN(to_ns, known_until_ns(second, now_ns, is_end));
        resolution_ns = MAX(resolution_ns, track_resolution_ns(second));
    }
    if (track->window.void_until_ns && to_ns >= track->window.void_until_ns)
        plausibility_open_window(track, second, to_ns);
    if (track->window.void_until_ns || to_ns <= track->window.from.time_ns)
        return WINDOW_OPEN;

    Comparison pair = measure_window(track, second, to_ns);
    gboolean is_short = pair.time_ns < MAX(WINDOW_NS, READINGS_PER_WINDOW * resolution_ns);
    if (is_short && !is_end)
        return is_out_of_bounds(track, &pair, 0, TRUE) || is_outvoted(track, &pair, 0)
                   ? WINDOW_SUSPECT
                   : WINDOW_OPEN;

    /* The last moments of a long run neither clear a channel nor show that it is too low. */
    if (is_short && track->is_rejected)
        return WINDOW_OPEN;
    gboolean is_beyond = is_out_of_bounds(track, &pair, 1, !is_short || !track->has_passed);
    gboolean is_wrong = is_beyond || is_outvoted(track, &pair, 1);
    if (is_wrong && track->faults[FAULT_IMPLAUSIBLE].count == 0)
        track->implausible_w = 1e3 * pair.own_uj / (double)pair.time_ns;
    if (!is_wrong)
        add_comparison(&track->compared, &pair);
    plausibility_open_window(track, second, to_ns);
    return is_wrong ? WINDOW_IMPLAUSIBLE : WINDOW_PLAUSIBLE;
}

double plausibility_disagreement_uj(const Track *track)
{
    const Comparison *sum = &track->compared;
    if (!sum->second)
        return 0;
    double apart_uj = sum->second_uj - sum->own_uj;
    double allowed_uj = AGREEMENT * MAX(sum->own_uj, sum->second_uj) +
                        energy_uj(AGREEMENT_W, sum->time_ns) + pair_error_uj(track, sum);
    /* They are taken to differ as much after the last reading that both have. */
    int64_t rest_ns = track_period_ns(track) + track_period_ns(sum->second);
    return fabs(apart_uj) > allowed_uj ? apart_uj * (1 + (double)rest_ns / (double)sum->time_ns)
                                       : 0;
}
