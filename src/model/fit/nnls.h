/* Non-negative least squares on the normal equations. */
#pragma once

#include <glib.h>

/* Minimizes x'Ax/2 - b'x over x >= 0, for a symmetric, positive definite A of k rows. */
void nnls_solve(guint k, const double *a, const double *b, double *x);
