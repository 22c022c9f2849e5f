#include "base/stats.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* The regularised incomplete beta function I_x(a, b), with y = 1 - x given apart so that it keeps
 * its digits. The continued fraction is DLMF 8.17.22, evaluated by Lentz's method. */
static double incomplete_beta(double x, double y, double a, double b)
{
    if (x <= 0)
        return 0;
    if (x > (a + 1) / (a + b + 2))
        return 1 - incomplete_beta(y, x, b, a);

    double fraction = 1, c = 1, d = 0;
    for (int term = 1; term < 100000; term++) {
        int m = term / 2;
        double numerator = term % 2 ? -(a + m) * (a + b + m) : m * (b - m);
        numerator *= x / ((a + term - 1) * (a + term));
        d = 1 / (1 + numerator * d + DBL_MIN);
        c = 1 + numerator / c + DBL_MIN;
        fraction *= c * d;
        if (fabs(c * d - 1) < 2 * DBL_EPSILON)
            break;
    }
    return exp(a * log(x) + b * log(y) + lgamma(a + b) - lgamma(a) - lgamma(b)) / (a * fraction);
}

double stats_t_p_value(double t, double df)
{
    if (isinf(t))
        return 0;
    return incomplete_beta(df / (df + t * t), t * t / (df + t * t), df / 2, 0.5);
}

double stats_t_critical(double p_value, double df)
{
    double low = 0, high = 1;
    while (stats_t_p_value(high, df) > p_value)
        high *= 2;
    for (int i = 0; i < 60; i++) {
        double middle = (low + high) / 2;
        if (stats_t_p_value(middle, df) > p_value)
            low = middle;
        else
            high = middle;
    }
    return high;
}

MeanInterval stats_mean_interval(const double *values, size_t n)
{
    MeanInterval result = {0};
    for (size_t i = 0; i < n; i++)
        result.mean += values[i] / (double)n;
    if (n < 2)
        return result;

    double squares = 0;
    for (size_t i = 0; i < n; i++)
        squares += (values[i] - result.mean) * (values[i] - result.mean);
    result.stddev = sqrt(squares / (double)(n - 1));
    result.margin = stats_t_critical(0.05, (double)(n - 1)) * result.stddev / sqrt((double)n);
    return result;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double stats_median(double *values, size_t n)
{
    qsort(values, n, sizeof *values, compare_doubles);
    return (values[(n - 1) / 2] + values[n / 2]) / 2;
}
