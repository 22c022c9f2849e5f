/* The statistics that repeats, comparisons and regressions share. */
#pragma once

#include <stddef.h>

typedef struct {
    double mean;
    double stddev; /* of the sample; 0 for a single value */
    double margin; /* half the width of the mean's 95% confidence interval; 0 for a single value */
} MeanInterval;

MeanInterval stats_mean_interval(const double *values, size_t n);

/* The chance that Student's t, with `df` degrees of freedom, lies further from zero than `t`. */
double stats_t_p_value(double t, double df);

/* Its inverse: the positive t with that two-sided p-value. */
double stats_t_critical(double p_value, double df);

/* Of one value or more. It sorts them. */
double stats_median(double *values, size_t n);
