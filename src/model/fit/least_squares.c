#include "model/fit/least_squares.h"

#include <lapacke.h>
#include <math.h>
#include <string.h>

/* A column with less than this share outside the span of earlier ones is rounding error. */
#define DEPENDENT_BELOW 1e-10
#define BLOCK_ROWS 256
#define ROBUST_ROUNDS 5

/* The triangle R of [X y] = QR, `size` by `size` and column after column. Rows are folded in a
 * block at a time, which stays in the cache however many there are. */
static double *triangle_of(const LinearProblem *problem, size_t size)
{
    size_t n = problem->columns;
    size_t total = problem->rows + (problem->penalties ? n : 0);
    double *r = g_new0(double, size *size);
    g_autofree double *block = g_new(double, BLOCK_ROWS *size);
    g_autofree double *reflectors = g_new(double, size);
    g_autofree double *work = g_new(double, size);

    for (size_t first = 0; first < total; first += BLOCK_ROWS) {
        size_t height = MIN(BLOCK_ROWS, total - first);
        memset(block, 0, BLOCK_ROWS * size * sizeof *block);
        for (size_t i = 0, row = first; i < height; i++, row++) {
            if (row >= problem->rows) {
                size_t column = row - problem->rows;
                block[column * BLOCK_ROWS + i] = sqrt(problem->penalties[column]);
                continue;
            }
            double scale = problem->weights ? sqrt(problem->weights[row]) : 1;
            for (size_t column = 0; column < n; column++)
                block[column * BLOCK_ROWS + i] = scale * problem->x[row * n + column];
            block[n * BLOCK_ROWS + i] = scale * problem->y[row];
        }
        LAPACKE_dtpqrt_work(LAPACK_COL_MAJOR, height, size, 0, 1, r, size, block, BLOCK_ROWS,
                            reflectors, 1, work);
    }
    return r;
}

static gboolean depends_on_earlier(const double *column, size_t diagonal)
{
    double length = 0;
    for (size_t i = 0; i <= diagonal; i++)
        length = hypot(length, column[i]);
    return fabs(column[diagonal]) <= DEPENDENT_BELOW * length;
}

/* Removes one of the triangle's `width` columns, and makes a triangle of the others again. */
static void drop_column(double *r, size_t size, size_t width, size_t column)
{
    g_autofree double *reflectors = g_new(double, size);
    memmove(&r[column * size], &r[(column + 1) * size], (width - column - 1) * size * sizeof *r);
    LAPACKE_dgeqrf(LAPACK_COL_MAJOR, size, width - 1, r, size, reflectors);
    for (size_t j = 0; j < width - 1; j++)
        memset(&r[j * size + j + 1], 0, (size - j - 1) * sizeof *r);
}

LinearFit *least_squares(const LinearProblem *problem)
{
    size_t n = problem->columns;
    size_t size = n + 1;
    g_autofree double *r = triangle_of(problem, size);
    g_autofree size_t *kept = g_new0(size_t, size);
    LinearFit *fit = g_new0(LinearFit, 1);
    fit->coefficients = g_new0(double, n);
    fit->is_dependent = g_new0(gboolean, n);
    fit->inverse_gram = g_new0(double, n *n);

    size_t rank = 0;
    for (size_t column = 0; column < n; column++) {
        fit->is_dependent[column] = depends_on_earlier(&r[rank * size], rank);
        if (fit->is_dependent[column])
            drop_column(r, size, size - (column - rank), rank);
        else
            kept[rank++] = column;
    }
    double *solution = &r[rank * size];
    fit->rank = rank;
    fit->residual_squares = solution[rank] * solution[rank];
    LAPACKE_dtrtrs(LAPACK_COL_MAJOR, 'U', 'N', 'N', rank, 1, r, size, solution, size);
    LAPACKE_dpotri(LAPACK_COL_MAJOR, 'U', rank, r, size);
    for (size_t j = 0; j < rank; j++) {
        fit->coefficients[kept[j]] = solution[j];
        for (size_t i = 0; i <= j; i++)
            fit->inverse_gram[kept[i] * n + kept[j]] = fit->inverse_gram[kept[j] * n + kept[i]] =
                r[j * size + i];
    }
    return fit;
}

LinearFit *least_squares_robust(const LinearProblem *problem, double threshold)
{
    size_t n = problem->columns;
    g_autofree double *weights = g_new(double, problem->rows);
    LinearProblem reweighted = *problem;
    reweighted.weights = weights;

    LinearFit *fit = least_squares(problem);
    for (int round = 0; round < ROBUST_ROUNDS; round++) {
        for (size_t row = 0; row < problem->rows; row++) {
            double miss = fabs(linear_fit_at(fit, &problem->x[row * n], n) - problem->y[row]);
            weights[row] = (problem->weights ? problem->weights[row] : 1) *
                           (miss > threshold ? threshold / miss : 1);
        }
        linear_fit_free(fit);
        fit = least_squares(&reweighted);
    }
    return fit;
}

double linear_fit_at(const LinearFit *fit, const double *row, size_t columns)
{
    double sum = 0;
    for (size_t column = 0; column < columns; column++)
        sum += fit->coefficients[column] * row[column];
    return sum;
}

void linear_fit_free(LinearFit *fit)
{
    g_free(fit->coefficients);
    g_free(fit->is_dependent);
    g_free(fit->inverse_gram);
    g_free(fit);
}
