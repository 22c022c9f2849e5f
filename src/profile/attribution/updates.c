#include "profile/attribution/updates.h"

#include <complex.h>
#include <math.h>
#include <string.h>

#define LOWEST_HZ 930.0
#define HIGHEST_HZ 1090.0
#define JITTER 0.03 /* of an update's moment, in periods */
#define TOO_NEAR 0.07
#define OUTLIER_COST 12.0
#define STEP_COST 3.0

enum {
    PHASES = 64,
    BLOCK =
        128, /* the windows over which the phase is taken to hold, in the search for the period */
    BLOCKS = 8,
    PEAKS = 6,
};

typedef struct {
    guint n;
    const double *time_s, *counted, *predicted;
    double power; /* the mean */
} Samples;

/* By how long the window that ends at sample i seems to have been longer than it was. */
static double excess_s(const Samples *s, guint i)
{
    return (s->counted[i] - s->counted[i - 1] - s->predicted[i] + s->predicted[i - 1]) / s->power;
}

/* The predicted power just before a sample, over the mean. */
static double pace(const Samples *s, guint i)
{
    i = MAX(i, 1);
    return (s->predicted[i] - s->predicted[i - 1]) / (s->time_s[i] - s->time_s[i - 1]) / s->power;
}

/* How much of the residual a saw-tooth's first harmonic at this rate explains. */
static double strength(const Samples *s, double hz)
{
    double total = 0;
    for (guint start = 0; start + 1 < MIN(s->n, BLOCK * BLOCKS); start += BLOCK) {
        double complex sum = 0;
        double complex before = cexp(2 * G_PI * I * hz * s->time_s[start]);
        double norm = 1;
        for (guint i = start + 1; i <= start + BLOCK && i < s->n; i++) {
            double complex now = cexp(2 * G_PI * I * hz * s->time_s[i]);
            sum += excess_s(s, i) * (now - before);
            norm += creal((now - before) * conj(now - before));
            before = now;
        }
        total += creal(sum * conj(sum)) / norm;
    }
    return total;
}

/* The strongest rates. Regular samples make aliases of the true one, so several are tried. */
static void find_peaks(const Samples *s, double peaks_hz[PEAKS])
{
    double strengths[PEAKS] = {0};
    double step_hz = 1 / (4 * (s->time_s[MIN(BLOCK, s->n - 1)] - s->time_s[0]));
    double left = 0, middle = 0;
    for (int step = 0; step * step_hz < HIGHEST_HZ - LOWEST_HZ; step++) {
        double hz = LOWEST_HZ + step * step_hz;
        double right = strength(s, hz);
        int weakest = 0;
        for (int i = 1; i < PEAKS; i++)
            weakest = strengths[i] < strengths[weakest] ? i : weakest;
        if (step > 1 && middle > left && middle >= right && middle > strengths[weakest]) {
            strengths[weakest] = middle;
            peaks_hz[weakest] =
                hz - step_hz * (1 - (right - left) / (4 * middle - 2 * (left + right)));
        }
        left = middle;
        middle = right;
    }
}

/* A reading's age in periods. */
static double age_at(double cycles, int phase)
{
    double age = cycles + (double)phase / PHASES;
    return age - floor(age);
}

static double nearness(double age)
{
    return MIN(age, 1 - age);
}

/* The negative log likelihood of a residual, in periods. Near an update, jitter may have put that
 * update in the neighbouring window. */
static double window_cost(double residual, double variance, double near, double quantum)
{
    double off_by_one = fabs(residual) - quantum;
    double cost = residual * residual / variance;
    double flipped = off_by_one * off_by_one / variance + 1 + near * near / (2 * JITTER * JITTER);
    return MIN(MIN(cost, flipped) / 2, OUTLIER_COST);
}

/* The likeliest path of the phase, which may drift, by Viterbi's algorithm. Returns its cost. */
static double track_phase(const Samples *s, double hz, double *ages)
{
    g_autofree signed char *steps = g_new(signed char, (size_t)s->n *PHASES);
    double costs[PHASES] = {0};
    for (guint i = 1; i < s->n; i++) {
        double cycles = hz * s->time_s[i], cycles_before = hz * s->time_s[i - 1];
        double variance = 4 * JITTER * JITTER + 0.03 * 0.03 * (cycles - cycles_before);
        double excess = excess_s(s, i) * hz, pace_now = pace(s, i), pace_before = pace(s, i - 1);
        double here[PHASES];
        for (int phase = 0; phase < PHASES; phase++) {
            double age = age_at(cycles, phase), age_before = age_at(cycles_before, phase);
            here[phase] = window_cost(excess + age * pace_now - age_before * pace_before, variance,
                                      MIN(nearness(age), nearness(age_before)), pace_now);
        }
        /* The longer the window, the more easily the phase moves. */
        double step_cost = STEP_COST / sqrt(MAX(1, cycles - cycles_before));
        double before[PHASES];
        memcpy(before, costs, sizeof costs);
        for (int phase = 0; phase < PHASES; phase++) {
            costs[phase] = INFINITY;
            for (int step = -2; step <= 2; step++) {
                double cost = before[(phase + step + PHASES) % PHASES] + step_cost * step * step;
                if (cost + here[phase] < costs[phase]) {
                    costs[phase] = cost + here[phase];
                    steps[i * PHASES + phase] = step;
                }
            }
        }
    }
    int best = 0;
    for (int phase = 1; phase < PHASES; phase++)
        best = costs[phase] < costs[best] ? phase : best;
    int phase = best;
    for (guint i = s->n; i-- > 0;) {
        ages[i] = age_at(hz * s->time_s[i], phase);
        phase = i ? (phase + steps[i * PHASES + phase] + PHASES) % PHASES : 0;
    }
    return costs[best];
}

/* Turns ages in periods into seconds, drops the doubtful, and says whether the rest fit better. */
static gboolean keep_sure_ages(const Samples *s, double hz, const double *ages, double *age_s)
{
    double before = 0, after = 0, residual_s = 0;
    guint kept = 0, in_doubt = 0;
    age_s[0] = nearness(ages[0]) < TOO_NEAR ? NAN : ages[0] / hz;
    for (guint i = 1; i < s->n; i++) {
        before += excess_s(s, i) * excess_s(s, i);
        residual_s += excess_s(s, i) + (ages[i] * pace(s, i) - ages[i - 1] * pace(s, i - 1)) / hz;
        gboolean is_off = fabs(residual_s) * hz > 0.6 * pace(s, i) && in_doubt < 4;
        age_s[i] = nearness(ages[i]) < TOO_NEAR || is_off ? NAN : ages[i] / hz;
        in_doubt += is_off;
        if (!isnan(age_s[i])) {
            after += residual_s * residual_s;
            residual_s = in_doubt = 0;
            kept++;
        }
    }
    return kept > s->n / 2 && after < 0.7 * before;
}

gboolean updates_find(guint n, const double *time_s, const double *counted, const double *predicted,
                      double *age_s)
{
    double span_s = time_s[n - 1] - time_s[0];
    Samples samples = {.n = n,
                       .time_s = time_s,
                       .counted = counted,
                       .predicted = predicted,
                       .power = (counted[n - 1] - counted[0]) / span_s};
    /* In long windows, a millisecond is lost in the noise. */
    if (n < 32 || span_s / n > 0.1 || !(samples.power > 0))
        return FALSE;

    double rates_hz[PEAKS + 2] = {1024, 1000};
    find_peaks(&samples, rates_hz + 2);
    g_autofree double *ages = g_new(double, n);
    double best_hz = 0, best_cost = INFINITY;
    for (guint i = 0; i < G_N_ELEMENTS(rates_hz); i++) {
        double cost = rates_hz[i] ? track_phase(&samples, rates_hz[i], ages) : INFINITY;
        if (cost < best_cost) {
            best_cost = cost;
            best_hz = rates_hz[i];
        }
    }
    if (!best_hz)
        return FALSE;
    track_phase(&samples, best_hz, ages);
    return keep_sure_ages(&samples, best_hz, ages, age_s);
}
