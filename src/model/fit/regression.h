/* Ordinary least squares with an intercept, and the statistics that a paper reports of it. */
#pragma once

#include <glib.h>

typedef struct {
    double estimate;
    double std_error;
    double t;
    double p_value;      /* two-sided; NAN where the estimate and its error are both 0 */
    double margin;       /* half the width of the 95% confidence interval */
    double inflation;    /* the factor by which the other predictors inflate its variance */
    gboolean is_omitted; /* it is constant, or follows from earlier predictors; the rest is unset */
} Coefficient;

typedef struct {
    Coefficient intercept;
    double r_squared;
    double adjusted_r_squared;
    double residual_std_error;
    size_t degrees_of_freedom;
    Coefficient slopes[]; /* one for each predictor */
} Regression;

/* `x` holds the predictors row after row. Both it and `y` are changed. Free the result with g_free.
 * Fails where the outcome is constant or the rows are too few. */
Regression *regression_fit(size_t rows, size_t predictors, double *x, double *y, GError **error);
