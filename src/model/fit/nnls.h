/* Non-negative least squares on the normal equations. */
#pragma once

#include "model/fit/least_squares.h"

/* Minimizes x'Ax/2 - b'x over x >= 0, for a symmetric, positive definite A of k rows. */
void nnls_solve(guint k, const double *a, const double *b, double *x);

/* Sets the non-negative coefficients that fit a problem best, and returns the sum of the squared
 * residuals. The problem has no weights or penalties, and its nonzero columns are independent. */
double nnls_fit(const LinearProblem *problem, double *coefficients);
