#include "base/change.h"

#include <math.h>

#include "base/stats.h"

const char *const VERDICT_NAMES[] = {"unknown", "same", "less", "more"};

Change change_between(const double *before, size_t n_before, const double *after, size_t n_after,
                      size_t n_tests)
{
    MeanInterval a = stats_mean_interval(before, n_before), b = stats_mean_interval(after, n_after);
    double difference = b.mean - a.mean, n_a = (double)n_before, n_b = (double)n_after;
    if (n_before < 2 && n_after < 2)
        return (Change){.change = difference / fabs(a.mean),
                        .low = NAN,
                        .high = NAN,
                        .verdict = VERDICT_UNKNOWN};

    /* A single value is taken to be as noisy as those on the other side. */
    double var_a = pow(n_before > 1 ? a.stddev : b.stddev, 2) / n_a;
    double var_b = pow(n_after > 1 ? b.stddev : a.stddev, 2) / n_b;
    double df = n_a + n_b - 2;
    if (n_before > 1 && n_after > 1 && var_a + var_b > 0)
        df = pow(var_a + var_b, 2) / (var_a * var_a / (n_a - 1) + var_b * var_b / (n_b - 1));
    double t = stats_t_critical(CHANGE_FALSE_ALARMS / (double)n_tests, df);
    double margin = fmax(t * sqrt(var_a + var_b), CHANGE_RESOLUTION * fabs(a.mean));
    Verdict verdict = fabs(difference) <= margin ? VERDICT_SAME
                      : difference < 0           ? VERDICT_LESS
                                                 : VERDICT_MORE;
    double change = difference / fabs(a.mean), room = a.mean * a.mean - t * t * var_a;
    if (room <= 0)
        return (Change){.change = change, .low = NAN, .high = NAN, .verdict = verdict};
    double middle = fabs(a.mean) * b.mean / room - copysign(1, a.mean);
    double reach = t * sqrt(var_a * b.mean * b.mean + var_b * room) / room;
    /* A quantity that is never negative cannot fall by more than 100%. */
    double least = a.mean > 0 && b.mean >= 0 ? -1 : -INFINITY;
    return (Change){.change = change,
                    .low = fmax(least, fmin(middle - reach, change - CHANGE_RESOLUTION)),
                    .high = fmax(middle + reach, change + CHANGE_RESOLUTION),
                    .verdict = verdict};
}
