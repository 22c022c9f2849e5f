#include "meter/counter.h"

#include <math.h>

#include "base/clock.h"

#define MEMORY_NS (250 * NS_PER_MS)

/* A sensor may go longer between updates than its stated refresh interval. */
#define RISE_SLACK_NS NS_PER_S
#define FIRST_WRAP_SLACK_NS (100 * NS_PER_MS)

/* Over less than this, power is taken to stay near the peak seen so far. */
#define SHORT_GAP_NS (2 * NS_PER_S)

static double energy_uj(double power_w, int64_t time_ns)
{
    return power_w * (double)time_ns / 1e3;
}

static double modulus_uj(const Channel *channel)
{
    return ((double)channel->max_count + 1) * channel->unit_uj;
}

double counter_recent_w(const Counter *counter)
{
    return counter->recent_ns > 0 ? 1e3 * counter->recent_uj / counter->recent_ns : 0;
}

int64_t counter_safe_period_ns(const Channel *channel)
{
    double wrap_s = channel->max_count ? modulus_uj(channel) / 1e6 / channel->max_w : INFINITY;
    return (int64_t)(MIN(wrap_s / 4, 3600) * 1e9);
}

/* The energy from one count to the next, through a wrap if it fell. Negative if it cannot wrap. */
static double distance_uj(const Channel *channel, uint64_t from, uint64_t to)
{
    if (to >= from)
        return (double)(to - from) * channel->unit_uj;
    if (from > channel->max_count)
        return -1;
    return ((double)(channel->max_count - from) + (double)to + 1) * channel->unit_uj;
}

static gboolean is_believable(const Counter *counter, uint64_t from, uint64_t to, int64_t time_ns)
{
    const Channel *channel = counter->channel;
    double step_uj = distance_uj(channel, from, to);
    int64_t slack_ns = 2 * channel->refresh_ns;
    if (to >= from)
        slack_ns += RISE_SLACK_NS;
    else if (counter->recent_ns == 0)
        slack_ns += FIRST_WRAP_SLACK_NS;
    double limit_uj = energy_uj(MAX(channel->max_w, 2 * counter->peak_w), time_ns + slack_ns);
    return step_uj >= 0 && step_uj <= MAX(limit_uj, 2 * counter->largest_step_uj);
}

static CounterStep accept(Counter *counter, uint64_t count, int64_t now_ns, CounterStep step)
{
    double time_ns = (double)(now_ns - counter->changed_ns);
    if (step.kind == STEP_COUNTED) {
        double fade = MEMORY_NS / (MEMORY_NS + time_ns);
        /* A step that spans only a few updates is noisy, so it is averaged with earlier ones. */
        double weight = MIN(1, time_ns / (50.0 * NS_PER_MS + (double)counter->channel->refresh_ns));
        counter->last_w += (counter->recent_ns > 0 ? weight : 1) *
                           (1e3 * step.energy_uj / MAX(time_ns, 1) - counter->last_w);
        counter->recent_uj = counter->recent_uj * fade + step.energy_uj;
        counter->recent_ns = counter->recent_ns * fade + time_ns;
        if (counter->recent_ns >= MEMORY_NS / 4.0)
            counter->peak_w = MAX(counter->peak_w, counter_recent_w(counter));
        if (time_ns <= MEMORY_NS)
            counter->largest_step_uj = MAX(counter->largest_step_uj, step.energy_uj);
    }
    counter->count = count;
    counter->changed_ns = now_ns;
    counter->has_count = TRUE;
    counter->has_suspect = FALSE;
    return step;
}

static CounterStep bridge(const Counter *counter, double power_w, double counted_uj)
{
    int64_t lost_ns = counter->suspect_ns - counter->changed_ns;
    double guessed_uj = energy_uj(power_w, lost_ns);
    double most_uj = energy_uj(MAX(counter->peak_w, 2 * power_w), lost_ns);
    return (CounterStep){.kind = STEP_RESET,
                         .energy_uj = guessed_uj + counted_uj,
                         .guessed_uj = guessed_uj,
                         .unknown_uj = most_uj - guessed_uj,
                         .lost_ns = lost_ns};
}

static double most_in_gap_uj(const Counter *counter, int64_t gap_ns)
{
    double power_w = gap_ns < SHORT_GAP_NS ? 1.25 * counter->peak_w : counter->channel->max_w;
    return energy_uj(power_w, gap_ns);
}

/* Takes the number of wraps that comes closest to the power before the gap. */
static CounterStep guess_wraps(const Counter *counter, uint64_t count, int64_t gap_ns)
{
    double wrap_uj = modulus_uj(counter->channel);
    double seen_uj = MAX(0, distance_uj(counter->channel, counter->count, count));
    double wraps =
        MAX(0, round((energy_uj(counter_recent_w(counter), gap_ns) - seen_uj) / wrap_uj));
    double step_uj = seen_uj + wraps * wrap_uj;
    return (CounterStep){.kind = STEP_GAP,
                         .energy_uj = step_uj,
                         .guessed_uj = step_uj,
                         .unknown_uj = MAX(0, most_in_gap_uj(counter, gap_ns) - step_uj),
                         .lost_ns = gap_ns};
}

CounterStep counter_advance(Counter *counter, uint64_t count, int64_t now_ns)
{
    const Channel *channel = counter->channel;
    int64_t gap_ns = now_ns - counter->read_ns;
    counter->read_ns = now_ns;
    if (!counter->has_count)
        return accept(counter, count, now_ns, (CounterStep){.kind = STEP_NONE});
    if (count == counter->count || (counter->has_suspect && count == counter->suspect))
        return (CounterStep){.kind = STEP_NONE};
    if (channel->max_count && most_in_gap_uj(counter, gap_ns) >= modulus_uj(channel))
        return accept(counter, count, now_ns, guess_wraps(counter, count, gap_ns));

    gboolean follows = is_believable(counter, counter->count, count, now_ns - counter->changed_ns);
    gboolean carries_on = follows && count > counter->count;
    int64_t since_ns = now_ns - counter->suspect_ns;
    if (counter->has_suspect && !carries_on &&
        is_believable(counter, counter->suspect, count, since_ns)) {
        double counted_uj = distance_uj(channel, counter->suspect, count);
        double power_w = counter->recent_ns > 0 ? counter_recent_w(counter)
                                                : 1e3 * counted_uj / (double)MAX(since_ns, 1);
        return accept(counter, count, now_ns, bridge(counter, power_w, counted_uj));
    }
    if (follows)
        return accept(counter, count, now_ns,
                      (CounterStep){.kind = STEP_COUNTED,
                                    .energy_uj = distance_uj(channel, counter->count, count)});

    counter->has_suspect = TRUE;
    counter->suspect = count;
    counter->suspect_ns = now_ns;
    return (CounterStep){.kind = STEP_NONE};
}

CounterStep counter_finish(Counter *counter)
{
    if (!counter->has_suspect)
        return (CounterStep){.kind = STEP_NONE};
    return accept(counter, counter->suspect, counter->suspect_ns,
                  bridge(counter, counter_recent_w(counter), 0));
}
