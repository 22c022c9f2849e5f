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
    guint *wrong = g_newa(guint, k);
    guint fewest = k + 1, patience = 3;
    for (guint round = 0; round < 10 * k + 10; round++) {
        solve_free(k, a, b, is_bound, x);
        guint n_wrong = 0;
        for (guint i = 0; i < k; i++) {
            double slope = -b[i];
            for (guint j = 0; is_bound[i] && j < k; j++)
                slope += a[i * k + j] * x[j];
            if (is_bound[i] ? slope < 0 : x[i] < 0)
                wrong[n_wrong++] = i;
        }
        if (n_wrong == 0)
            return;
        /* Swapping all at once can cycle. Swapping only the last cannot. */
        patience = n_wrong < fewest ? 3 : patience - (patience > 0);
        fewest = MIN(fewest, n_wrong);
        for (guint i = patience ? 0 : n_wrong - 1; i < n_wrong; i++)
            is_bound[wrong[i]] = !is_bound[wrong[i]];
    }
    for (guint i = 0; i < k; i++)
        x[i] = MAX(x[i], 0);
}
