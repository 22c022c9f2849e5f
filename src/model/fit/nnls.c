/* Block principal pivoting (Kim and Park, 2011), which takes one step where no bound is met. */
#include "model/fit/nnls.h"

#include <lapacke.h>

/* Solves for the free variables, with the others at zero. */
static void solve_free(guint k, const double *a, const double *b, const gboolean *is_bound,
                       double *x)
{
    g_autofree double *matrix = g_new(double, k *k);
    for (guint i = 0; i < k; i++) {
        for (guint j = 0; j < k; j++)
            matrix[i * k + j] = is_bound[i] || is_bound[j] ? i == j : a[i * k + j];
        x[i] = is_bound[i] ? 0 : b[i];
    }
    if (LAPACKE_dposv(LAPACK_COL_MAJOR, 'U', k, 1, matrix, k, x, k) != 0) {
        for (guint i = 0; i < k; i++)
            x[i] = 0;
    }
}

void nnls_solve(guint k, const double *a, const double *b, double *x)
{
    g_autofree gboolean *is_bound = g_new0(gboolean, k);
    guint *infeasible = g_newa(guint, k);
    guint fewest = k + 1, block_swaps_left = 3;
    for (guint round = 0; round < 10 * k + 10; round++) {
        solve_free(k, a, b, is_bound, x);
        guint n_infeasible = 0;
        for (guint i = 0; i < k; i++) {
            double gradient = -b[i];
            for (guint j = 0; is_bound[i] && j < k; j++)
                gradient += a[i * k + j] * x[j];
            if (is_bound[i] ? gradient < 0 : x[i] < 0)
                infeasible[n_infeasible++] = i;
        }
        if (n_infeasible == 0)
            return;
        /* Swapping every infeasible variable at once can cycle. After three such rounds without
         * progress, only the last is swapped, which cannot. */
        block_swaps_left = n_infeasible < fewest ? 3 : block_swaps_left - (block_swaps_left > 0);
        fewest = MIN(fewest, n_infeasible);
        for (guint i = block_swaps_left ? 0 : n_infeasible - 1; i < n_infeasible; i++)
            is_bound[infeasible[i]] = !is_bound[infeasible[i]];
    }
    for (guint i = 0; i < k; i++)
        x[i] = MAX(x[i], 0);
}

double nnls_fit(const LinearProblem *problem, double *coefficients)
{
    size_t k = problem->columns;
    g_autofree double *gram = g_new0(double, k *k);
    g_autofree double *moments = g_new0(double, k);
    for (size_t row = 0; row < problem->rows; row++) {
        const double *x = &problem->x[row * k];
        for (size_t i = 0; i < k; i++) {
            moments[i] += x[i] * problem->y[row];
            for (size_t j = 0; j < k; j++)
                gram[i * k + j] += x[i] * x[j];
        }
    }
    /* A column of zeros would make the matrix singular. This gives it a coefficient of 0. */
    for (size_t i = 0; i < k; i++)
        gram[i * k + i] += gram[i * k + i] == 0;
    nnls_solve(k, gram, moments, coefficients);

    double squares = 0;
    LinearFit fit = {.coefficients = coefficients};
    for (size_t row = 0; row < problem->rows; row++) {
        double residual = linear_fit_at(&fit, &problem->x[row * k], k) - problem->y[row];
        squares += residual * residual;
    }
    return squares;
}
