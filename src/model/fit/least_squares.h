/* Linear least squares, by Householder QR, whose accuracy does not depend on the columns' units:
 *
 *     LinearProblem problem = {.rows = n, .columns = 2, .x = x, .y = y};
 *     g_autoptr(LinearFit) fit = least_squares(&problem);
 *
 * For an intercept, give a column of ones.
 */
#pragma once

#include <glib.h>

typedef struct {
    size_t rows;
    size_t columns;
    const double *x; /* row after row, all finite */
    const double *y;
    const double *weights;   /* of each row's squared residual; NULL for ones */
    const double *penalties; /* on each coefficient's square (ridge regression); NULL for none */
} LinearProblem;

typedef struct {
    double *coefficients;
    /* A column that is a combination of earlier ones is left out, with a coefficient of 0. */
    gboolean *is_dependent;
    size_t rank;
    double residual_squares; /* the sum that was minimized */
    /* The inverse of X'WX, columns by columns. Times the residual variance, it is the covariance
     * of the coefficients. */
    double *inverse_gram;
} LinearFit;

LinearFit *least_squares(const LinearProblem *problem);

/* The same with Huber's loss: a residual beyond `threshold` counts by its size and not by its
 * square, so outliers have little influence. */
LinearFit *least_squares_robust(const LinearProblem *problem, double threshold);

/* The fitted value for one row of x. */
double linear_fit_at(const LinearFit *fit, const double *row, size_t columns);

void linear_fit_free(LinearFit *fit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LinearFit, linear_fit_free)
